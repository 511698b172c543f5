"""Read-only queries shared by every interface."""
