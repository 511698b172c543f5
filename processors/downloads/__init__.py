"""Fetching videos: a file at a URL, or those of a site or playlist."""
