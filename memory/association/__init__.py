"""Data association: observations in, object identities and events out."""
