"""The LLM agent: it queries the log, inspects the recording, and answers with cited evidence."""
