"""The settings that the dashboard may change."""

from argus_live.settings import Settings
from argus_live.settings.polygons import POLYGON_SECTIONS
from argus_live.settings.validation import Tree, canonicalize
from memory.errors import ArgusError

EDITABLE_SECTIONS = {*POLYGON_SECTIONS, "storage", "llm", "voice", "library", "alerts", "mqtt", "webhook"}
"""The sections that the dashboard may change. The others name directories, weights, devices or allowed hosts."""

FILE_ONLY_KEYS = {"voice": {"whisper_model", "microphone", "speaker"}}
"""Keys in those sections that name a local file or device."""


def require_editable(changes: Tree) -> Tree:
    """Return `changes` in canonical form, if the dashboard may make all of them."""
    tree: Tree = canonicalize(changes, Settings)
    for section, keys in tree.items():
        if section not in EDITABLE_SECTIONS or FILE_ONLY_KEYS.get(section, set()) & keys.keys():
            raise ArgusError("That setting cannot be changed from the dashboard. Edit the settings file.")
    return tree
