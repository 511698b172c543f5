"""Natural language generation for events, objects and locations."""
