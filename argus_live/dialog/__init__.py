"""Conversations, and the routing of each turn to an intent handler."""
