"""Perception pipelines and the writer of their observations."""
