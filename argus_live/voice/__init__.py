"""Voice sessions: microphone input, turn detection and spoken replies."""
