"""A sample scene that Argus draws itself, to try it without a camera."""
