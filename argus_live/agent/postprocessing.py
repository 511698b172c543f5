"""Derives an answer's caveats and objects from the records that it cited."""

from collections.abc import Sequence

from argus_live.core.context import AppContext
from argus_live.tools.video import Picture
from argus_live.tools.video_range import ESTIMATED_TIME_CAVEAT, MISSING_FOOTAGE_CAVEAT
from memory.models import Event, Object
from memory.repositories.findings import Finding, FindingRepository

MAX_CLAIM_CHARS = 80
"""The length to which a conflicting claim is truncated when spoken."""


def list_caveats(app_context: AppContext, cited: Sequence[object]) -> list[str]:
    """Return the caveats of the cited evidence, which are stated whether or not the model mentioned them."""
    caveats, findings = [], [record for record in cited if isinstance(record, Finding)]
    for finding in findings:
        if others := FindingRepository(app_context.database).list_conflicts(finding):
            revisions = sorted([finding, others[-1]], key=lambda revision: revision.id)
            claims = (
                f'{"a model saw" if finding.by_model else "I measured"} "{finding.claim[:MAX_CLAIM_CHARS]}"'
                for finding in revisions
            )
            caveats.append(f"My findings on the {finding.subject} disagree: {', then '.join(claims)}.")
    limits = " ".join(finding.limits for finding in findings)
    if ESTIMATED_TIME_CAVEAT in limits or any(isinstance(record, Picture) and record.estimated for record in cited):
        caveats.append("The time is only an estimate.")
    if MISSING_FOOTAGE_CAVEAT in limits:
        caveats.append(MISSING_FOOTAGE_CAVEAT)
    return list(dict.fromkeys(caveats))


def list_cited_objects(app_context: AppContext, cited: Sequence[object], as_of: float) -> tuple[Object, ...]:
    """Return each cited object, and the object of each cited event or finding, as of that time."""
    objects_by_id: dict[int, Object] = {}
    for record in cited:
        if isinstance(record, Event | Finding) and record.object:
            record = app_context.event_log.get_object(
                record.object, record.time if isinstance(record, Event) else as_of
            )
        if isinstance(record, Object):
            objects_by_id.setdefault(record.id, record)
    return tuple(objects_by_id.values())
