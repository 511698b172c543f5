"""Tools for the user's notes and for stored findings."""

from argus_live.queries import notes
from argus_live.tools.arguments import ShortText
from argus_live.tools.context import ToolContext
from memory.repositories.findings import Finding
from memory.repositories.notes import Note


def remember(context: ToolContext, as_of: float, text: ShortText) -> Note:
    """Keep a note for later conversations. Only when the user asks for it, and in the user's own words."""
    return notes.add_note(context.app_context, text, as_of)


def recall(context: ToolContext, as_of: float, query: ShortText = "") -> tuple[Note, ...]:
    """Search the notes that the user asked to have remembered. With no query, the newest."""
    return tuple(notes.search_notes(context.app_context, query, as_of))


def search_findings(context: ToolContext, as_of: float, query: ShortText) -> tuple[Finding, ...]:
    """Search what earlier inspections of the recording found. Try this before looking at the same thing again."""
    return tuple(notes.search_findings(context.app_context, query, as_of))
