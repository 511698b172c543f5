"""Natural language understanding: text in, intent and slots out."""
