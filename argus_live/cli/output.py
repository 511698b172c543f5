"""Formatting that several commands share."""


def shorten_timestamp(iso_timestamp: str) -> str:
    """Return the date and time without the fraction and the UTC offset, as in `2026-03-02 14:05:09`."""
    return iso_timestamp[:19].replace("T", " ")
