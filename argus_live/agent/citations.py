"""The records given to a model for one question, and the filter that passes only sentences that cite them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from argus_live.tools.video import Picture
from memory.models import Event, Evidence, Object
from memory.repositories.findings import Finding
from memory.repositories.notes import Note
from memory.repositories.transcripts import TranscriptSegment
from memory.text_search import extract_keywords

REFERENCE = re.compile(r"[A-Z]\d+")
_BRACKETED_REFERENCES = r"[\[(【]\s*(?:(?:[Rr]efs?|see|[Ee]vents?):?\s*)?(?:[EFNOPRS]\d+(?:[\s,;–-]|and)*)+[\])】]"
_ATTRIBUTION = r"\b(?:as \w+ (?:by|in)|according to|based on) (?:the )?(?:(?:event|object|record|reference)s? )?"
CITATION = re.compile(
    rf",? {_ATTRIBUTION}(?:{_BRACKETED_REFERENCES}|[EFNOPRS]\d+\b(?:(?:,| and) [EFNOPRS]\d+\b)*)"
    rf"|\s*{_BRACKETED_REFERENCES}"
)
"""The requested form, `[O1]`, and what models write: `(ref: O1, E2)`, `【O1】`, `[P1–P3]`, `as shown by event E2`."""

CITATIONS = re.compile(rf"(?:{CITATION.pattern})+")
SENTENCE_END = re.compile(rf"[.!?][\"”’']?(?:{CITATION.pattern})*\s|[\n。]")

PROMPT_ECHO = re.compile(r"\s*(?:</?memory>|Sources: \"|Now: \d|[EOR]\d+ \S|[\w ,]+:\s*$)")
"""The start of a raw line or heading of the memory block, which a small model may repeat."""

DENIAL = re.compile(r"\b(no|not|never|nothing|nobody|none|cannot|deleted|missing)\b|n['’]t\b", re.IGNORECASE)

SMALL_TALK = frozenset(
    extract_keywords(
        """hello hi hey good morning afternoon evening night bye goodbye thanks thank welcome sorry ok okay sure
        glad help here Argus am problem"""
    )
)
"""A sentence of only these words makes no factual claim."""

REPORTING_WORDS = frozenset(extract_keywords("yes see saw seen last located log recording according shows one"))
"""Words that a sentence may add to a record's text without adding a claim."""
RECORD_PREFIXES = {Event: "E", Object: "O", Finding: "F", Note: "N"}
"""The first letter of a reference, as documented for users and named in the prompts."""

ContradictionCheck = Callable[[str, Sequence[object], Sequence[object]], bool]
"""Takes a sentence, the records that it cites, and all retrieved records."""


@dataclass(frozen=True, slots=True)
class CitedRecord:
    record: object
    """None represents an empty search result, which supports only a denial."""
    text: str

    @property
    def evidence(self) -> Evidence | None:
        match self.record:
            case Event(source=source, time=time) | Picture(source=source, time=time):
                return Evidence(source, time, time)
            case Object(source=source, since=since, last_seen=last_seen):
                return Evidence(source, min(since, last_seen), max(since, last_seen))
            case Finding() | TranscriptSegment() | Evidence():
                return Evidence(self.record.source, self.record.start, self.record.end)
        return None


class CitationRegistry:
    """Every record retrieved for one question, by its reference."""

    def __init__(self) -> None:
        self.records: dict[str, CitedRecord] = {}
        self._counts = Counter[str]()

    def register_record(self, record: object, text: str) -> str | None:
        """Return the reference of `record`, or None if its type is not citable."""
        match record:
            case Event() | Object() | Finding() | Note():
                reference = f"{RECORD_PREFIXES[type(record)]}{record.id}"
            case Picture():
                reference = self._allocate_reference("P")
            case TranscriptSegment() | Evidence():
                reference = self._allocate_reference("S")
            case _:
                return None
        self.records[reference] = CitedRecord(record, text)
        return reference

    def register_result(self, result: object) -> str:
        """Return a reference for a result without a time range, such as a total. `result` is None if it was empty."""
        reference = self._allocate_reference("R")
        self.records[reference] = CitedRecord(result, "")
        return reference

    def _allocate_reference(self, prefix: str) -> str:
        self._counts[prefix] += 1
        return f"{prefix}{self._counts[prefix]}"


class CitationChecker:
    """Filters one streamed reply, and emits each sentence as soon as its citations are verified.

    An uncited sentence is buffered, and is checked against the citations of the next cited one.
    """

    def __init__(
        self,
        citations: CitationRegistry,
        is_contradicted: ContradictionCheck,
        on_sentence: Callable[[str, list[str]], object],
        may_cite_pictures: bool,
    ) -> None:
        self._records = citations.records
        self._is_contradicted, self._on_sentence = is_contradicted, on_sentence
        self._may_cite_pictures = may_cite_pictures
        self._buffer = ""
        self._uncited: list[str] = []
        self._is_in_memory_block = False
        """Whether the model is repeating the memory block, whose cited lines are true but are no answer."""
        self.has_dropped_sentence = False
        self.needs_finding = False
        """Whether a sentence cited only pictures. Output is then suppressed until the model records a finding."""

    def feed(self, text: str) -> None:
        self._buffer += text
        while end := SENTENCE_END.search(self._buffer):
            sentence, self._buffer = self._buffer[: end.end()], self._buffer[end.end() :]
            self._check_sentence(sentence)

    def finish(self) -> None:
        """End the reply. A buffered sentence is emitted if it makes no claim, or quotes a record."""
        self.feed("\n")
        non_factual = []
        for sentence in [] if self.needs_finding else self._uncited:
            words = set(extract_keywords(sentence))
            if sentence.endswith("?") or words <= SMALL_TALK:
                non_factual.append(sentence)
            elif reference := self._find_quoted_record(words - REPORTING_WORDS):
                self._emit_sentences([sentence], [reference])
            else:
                self.has_dropped_sentence = True
        if non_factual and not self.has_dropped_sentence:
            self._emit_sentences(non_factual, [])

    def _check_sentence(self, raw_sentence: str) -> None:
        if tags := re.findall(r"</?memory>", raw_sentence):
            self._is_in_memory_block = tags[-1] == "<memory>"
        if PROMPT_ECHO.match(raw_sentence) or (self._is_in_memory_block and self._is_record_line(raw_sentence)):
            return
        # A citation that follows a full stop belongs to the sentence before it.
        if (
            self._uncited
            and (trailing_citation := CITATIONS.match(raw_sentence))
            and raw_sentence[trailing_citation.end() :].strip()
        ):
            self._check_sentence(trailing_citation[0])
            raw_sentence = raw_sentence[trailing_citation.end() :]
        references = REFERENCE.findall("".join(CITATION.findall(raw_sentence)))
        if sentence := " ".join(CITATION.sub("", raw_sentence).replace("**", "").split()):
            self._uncited.append(sentence)
        if self.needs_finding or not (references and self._uncited):
            return
        sentences, self._uncited = self._uncited, []
        records = [self._records[reference].record for reference in references if reference in self._records]
        kinds = {type(record) for record in records}
        if len(records) < len(references) or (kinds == {type(None)} and not DENIAL.search(sentences[-1])):
            self.has_dropped_sentence = True
        elif Picture in kinds and Finding not in kinds and not self._may_cite_pictures:
            self.needs_finding = True
        else:
            self._emit_sentences(sentences, references)

    def _is_record_line(self, raw_sentence: str) -> bool:
        return any(raw_sentence.strip() == record.text.strip() for record in list(self._records.values()))

    def _find_quoted_record(self, words: set[str]) -> str | None:
        """Return a record that contains all of `words`. Small models often copy a line and omit its reference."""
        matching = (
            reference
            for reference, cited_record in self._records.items()
            if words <= set(extract_keywords(cited_record.text))
        )
        return next(matching, None) if sum(map(str.isalpha, words)) > 1 else None

    def _emit_sentences(self, sentences: list[str], references: list[str]) -> None:
        if references:
            cited = [self._records[reference].record for reference in references]
            retrieved = [cited_record.record for cited_record in list(self._records.values())]
            consistent = [sentence for sentence in sentences if not self._is_contradicted(sentence, cited, retrieved)]
            self.has_dropped_sentence |= len(consistent) < len(sentences)
            # Uncited sentences rely on the last one's citation.
            sentences = consistent if sentences[-1] in consistent else []
        if sentences:
            self._on_sentence(" ".join(sentences), references)
