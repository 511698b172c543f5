"""Object detectors and their export to OpenVINO."""
