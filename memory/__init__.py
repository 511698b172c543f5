"""The storage layer: objects, events, evidence and the queries over them."""
