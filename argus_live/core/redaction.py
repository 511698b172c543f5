"""Removing credentials from text that repeats a user's input."""

import re
from collections.abc import Iterable

_URL_LOGIN = re.compile(r"(?<=:/)(/?)[^\s/:@]*:\S*@")
_SECRET_PARAMETER = re.compile(r"(?i)((?:pass(?:word|wd)?|pwd|token|secret|key)=)[^\s&'\")]+")


def redact_secrets(message: str, arguments: Iterable[str] = ()) -> str:
    """`arguments` are inputs that `message` may quote. Their logins are found even if they contain spaces."""
    for argument in arguments:
        if login := re.search(r"(?s)://([^/:]*:.+)@", argument):
            message = message.replace(login[1], "…").replace(repr(login[1])[1:-1], "…")
    return _SECRET_PARAMETER.sub(r"\1…", _URL_LOGIN.sub(r"\1…@", message))
