"""The words for a change of a state region."""

from argus_live.nlg.phrases import select_verb_form

_PARTICIPLES = {"open": "opened", "on": "turned on", "off": "turned off"}


def describe_state_change(name: str, value: str | None) -> str:
    """As in "the fridge was opened"."""
    return f"the {name} {select_verb_form(name, 'was', 'were')} {get_participle(value)}"


def get_participle(value: str | None) -> str:
    if value is None:
        return "changed"
    return _PARTICIPLES.get(value, value if value.endswith("ed") else f"changed to {value}")
