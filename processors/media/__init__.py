"""Video input and output: files, cameras, recordings, frames and images."""
