"""Intent handlers that answer from the event log."""
