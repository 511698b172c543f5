"""SQL access, one module for each group of tables."""
