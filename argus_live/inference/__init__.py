"""Model loading and speech provider selection."""
