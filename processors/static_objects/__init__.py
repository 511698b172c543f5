"""Detection of objects that were placed or removed."""
