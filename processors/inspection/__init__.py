"""Local analysis of recorded frames: colors, differences and temporal search."""
