"""Writing, reading and retention of recordings."""
