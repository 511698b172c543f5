"""Every feature through the CLI, HTTP and Python, at two sizes."""
