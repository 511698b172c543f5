"""One module of routes per resource. A route validates its input, calls a service, and serializes the result."""
