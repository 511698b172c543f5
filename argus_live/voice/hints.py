"""The names towards which speech recognition is biased."""

from argus_live.core.context import AppContext
from memory.labels import UNNAMED
from memory.repositories.enrollments import EnrollmentRepository

COMMON_QUERY_NAMES = ("keys", "wallet", "glasses", "phone", "remote", "mug")
"""Often asked for before they are enrolled, or by a synonym of the detector's label."""
MAX_HINT_BYTES = 400
"""In UTF-8, which bounds the token count in any script: Deepgram rejects over 500 tokens. About 120 in English."""


def list_hints(app_context: AppContext) -> list[str]:
    """Return names in order of priority, up to `MAX_HINT_BYTES`."""
    settings = app_context.settings
    candidates = [
        settings.voice.wake_word,
        *EnrollmentRepository(app_context.database).get_name_map(),
        *(zone for zones in settings.zones.values() for zone in zones),
        *settings.cameras,
        *COMMON_QUERY_NAMES,
        *(obj.label for obj in app_context.event_log.list_present_objects(app_context.now())),
        *app_context.event_log.list_labels(),
    ]
    hints, remaining_bytes = [], MAX_HINT_BYTES
    for name in dict.fromkeys(candidates):
        if name != UNNAMED and (size := len(name.encode())) <= remaining_bytes:
            hints.append(name)
            remaining_bytes -= size + len(", ")
    return hints
