"""`argus mcp`."""

from argus_live.core.extras import require


def serve_mcp() -> None:
    """Serve the agent's tools, pictures included, to an MCP client on standard input and output."""
    require("mcp", "MCP needs an extra")
    import asyncio

    from argus_live.cli.context import create_container
    from argus_live.integrations.mcp import serve

    asyncio.run(serve(create_container()))
