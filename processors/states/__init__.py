"""Classifying a fixed region of the picture, such as a door, from one example of each value."""
