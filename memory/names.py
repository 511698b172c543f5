"""How the names that users type are stored and compared."""

import re
import unicodedata
from collections.abc import Iterable


def normalize_name(name: str) -> str:
    """Return `name` in NFC, trimmed, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def strip_possessive(name: str) -> str:
    """Return a normalized `name` without a leading "my", "our" or "the", which replies supply themselves."""
    return re.sub(r"^(my|our|the) ", "", name, flags=re.IGNORECASE)


def fold_name(name: str) -> str:
    """Return the key by which two names are the same. An environment variable's name has `_` for a hyphen."""
    return normalize_name(name).casefold().replace("-", "_")


def find_name(name: str, existing_names: Iterable[str]) -> str | None:
    """Return the spelling that `name` has in `existing_names`, preferring an exact match."""
    matches = [existing for existing in existing_names if fold_name(existing) == fold_name(name)]
    return name if name in matches else next(iter(matches), None)
