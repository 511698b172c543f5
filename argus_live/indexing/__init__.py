"""Indexing of video files and URLs."""
