"""Taught states: regions such as a door or a lamp, and their values over time."""
