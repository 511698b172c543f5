"""Search for objects by description, and the labels and scans that it relies on."""
