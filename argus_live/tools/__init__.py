"""The tools that the LLM, the intent handlers, HTTP, MCP and the CLI share."""
