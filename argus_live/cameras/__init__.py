"""Live cameras: connecting, recording, relaying, and passing packets to perception."""
