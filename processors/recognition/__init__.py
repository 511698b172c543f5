"""Few-shot recognition of object instances."""
