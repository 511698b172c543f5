"""The exception whose message is shown to users verbatim."""


class ArgusError(Exception):
    """An error that the user can fix. The message is one line with the cause, then the remedy, and no secret."""
