"""Intent handlers that act, or read the video."""
