"""The application context, message types, the event bus and serialization."""
