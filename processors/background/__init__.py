"""The background model, image registration and the motion gate."""
