"""Media in, observations out. Nothing here touches the database."""
