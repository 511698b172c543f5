"""Enrollment of user-named objects, and their recognition."""
