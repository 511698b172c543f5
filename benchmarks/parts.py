"""Selects the parts of a benchmark from its command line."""

import sys


def select_parts(parts):
    """Return the keys of `parts` that the command line names, or all of them. Exit if it names an unknown one."""
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"Unknown part {unknown.pop()!r}. The parts are: {', '.join(parts)}.")
    return sys.argv[1:] or list(parts)
