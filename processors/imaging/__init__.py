"""Mask and photometric operations on images."""
