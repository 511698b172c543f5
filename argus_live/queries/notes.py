"""The user's notes, and the findings of earlier inspections of a recording."""

from argus_live.core.context import AppContext
from memory.repositories.findings import Finding, FindingRepository
from memory.repositories.notes import Note, NoteRepository


def add_note(app_context: AppContext, text: str, timestamp: float) -> Note:
    return NoteRepository(app_context.database).add(text, timestamp)


def search_notes(app_context: AppContext, query: str, as_of: float) -> list[Note]:
    """Return the notes that share keywords with `query`, best first. An empty query returns the newest."""
    return NoteRepository(app_context.database).search(query, as_of)


def add_finding(app_context: AppContext, finding: Finding) -> Finding:
    return FindingRepository(app_context.database).add(finding)


def search_findings(app_context: AppContext, query: str, as_of: float) -> list[Finding]:
    return FindingRepository(app_context.database).search(query, as_of)


def find_measured_finding(app_context: AppContext, template: Finding) -> Finding | None:
    """Return a stored finding with the subject, aspect and evidence of `template` that no LLM made."""
    revisions = FindingRepository(app_context.database).list_revisions(template)
    return next(
        (finding for finding in revisions if finding.evidence == template.evidence and not finding.by_model), None
    )


def list_contradicting_claims(app_context: AppContext, finding: Finding) -> list[str]:
    return [other.claim for other in FindingRepository(app_context.database).list_conflicts(finding)]
