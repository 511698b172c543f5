"""Results of inspecting recordings. A finding is immutable: a later inspection adds a revision."""

import sqlite3
from dataclasses import dataclass, fields, replace

from memory.database import Database
from memory.labels import UNNAMED
from memory.models import Evidence
from memory.text_search import build_ranking_query, extract_keywords

COLUMNS = (
    "source", "start", "end", "subject", "aspect", "claim", "confidence", "method", "limits", "by_model", "object",
    "revision",
)  # fmt: skip
TIME_TOLERANCE_S = 2.0
"""A model selects its own frames, so two of its findings this close together count as simultaneous."""


@dataclass(frozen=True, slots=True)
class Finding:
    source: str
    start: float
    end: float
    subject: str
    """The inspected object, such as `mug`."""
    aspect: str
    """The inspected property, such as `colour`."""
    claim: str
    """The result, such as `red`."""
    confidence: float
    method: str
    limits: str
    by_model: bool = False
    """Whether it is a vision model's interpretation rather than a measurement."""
    object: int | None = None
    revision: int = 0
    """The 1-based sequence number for this subject and aspect. Like `id`, it is assigned on insertion."""
    id: int = 0

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.source, self.start, self.end)

    def contradicts(self, other: "Finding") -> bool:
        """Whether two findings on one subject and aspect are incompatible. "Red" and "dark red" are compatible."""
        if not self._has_same_object_and_time(other):
            return False
        keywords, other_keywords = set(extract_keywords(self.claim)), set(extract_keywords(other.claim))
        return not (keywords <= other_keywords or other_keywords <= keywords) or bool(
            (keywords ^ other_keywords) & {"no", "not"}
        )

    def _has_same_object_and_time(self, other: "Finding") -> bool:
        """Findings on two different objects, or on adjacent scenes, may legitimately differ."""
        if self.object and other.object and self.object != other.object:
            return False
        if not (self.by_model or other.by_model):
            return self.evidence == other.evidence
        shorter, longer = sorted((self, other), key=lambda finding: finding.end - finding.start)
        return longer.start - TIME_TOLERANCE_S <= shorter.start and shorter.end <= longer.end + TIME_TOLERANCE_S


class FindingRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, finding: Finding) -> Finding:
        """Store `finding` as the next revision of its subject and aspect, unless an identical one exists."""
        finding = replace(finding, subject=finding.subject.casefold(), aspect=finding.aspect.casefold())
        with self._database.transaction():
            revisions = self.list_revisions(finding)
            for existing in revisions:
                if replace(existing, id=0, revision=0) == finding:
                    return existing
            finding = replace(finding, revision=max((existing.revision for existing in revisions), default=0) + 1)
            columns = {f'"{name}"': getattr(finding, name) for name in COLUMNS}
            words = f"{finding.subject} {finding.aspect} {finding.claim}"
            return replace(finding, id=self._database.insert("findings", words=words, **columns))

    def list_revisions(self, finding: Finding) -> list[Finding]:
        """Return the findings with the same subject, aspect and time, oldest first."""
        return self._fetch_findings(
            'where source = ? and subject = ? and aspect = ? and start <= ? and "end" >= ? order by id',
            finding.source, finding.subject, finding.aspect, finding.end + TIME_TOLERANCE_S,
            finding.start - TIME_TOLERANCE_S,
        )  # fmt: skip

    def list_conflicts(self, finding: Finding) -> list[Finding]:
        return [other for other in self.list_revisions(finding) if other.contradicts(finding)]

    def search(self, query: str, until: float, limit: int = 10) -> list[Finding]:
        """Return the findings up to `until` that share keywords with `query`, by score and then newest first."""
        ranking, terms = build_ranking_query("finding_words", query)
        clauses = f"join ({ranking}) using (id) where end <= ? order by score desc, id desc limit ?"
        return self._fetch_findings(clauses, *terms, until, limit)

    def list_in_range(self, source: str, start: float, end: float) -> list[Finding]:
        return self._fetch_findings(
            'where source = ? and start <= ? and "end" >= ? order by start, id', source, end, start
        )

    def list_for_object(self, object_id: int, until: float, limit: int) -> list[Finding]:
        return self._fetch_findings("where object = ? and end <= ? order by id desc limit ?", object_id, until, limit)

    def list_newest(self, until: float, limit: int) -> list[Finding]:
        return self._fetch_findings("where end <= ? order by id desc limit ?", until, limit)

    def label_object(self, object_id: int, label: str) -> None:
        """Set a model's probable label on an object that neither the detector nor the user has named."""
        self._database.execute(
            "update objects set label = ?, probable = 1 where id = ? and label = ? and name is null",
            [label, object_id, UNNAMED],
        )

    def _fetch_findings(self, clauses: str, *parameters: object) -> list[Finding]:
        return [
            _build_finding(row) for row in self._database.fetch_all(f"select * from findings {clauses}", parameters)
        ]


def _build_finding(row: sqlite3.Row) -> Finding:
    stored = Finding(**{field.name: row[field.name] for field in fields(Finding)})
    return replace(stored, by_model=bool(stored.by_model))
