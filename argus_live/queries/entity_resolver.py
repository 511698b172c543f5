"""Resolves a noun phrase to taught names or labels."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain

from argus_live.core.context import AppContext
from argus_live.core.time.numbers import convert_number_words
from argus_live.queries.lexicon import NOUNS, list_noun_forms
from memory.labels import MOVERS
from memory.models import Event, Object
from memory.repositories.enrollments import BUILTIN_LABEL, EnrollmentRepository
from memory.repositories.event_query import ObjectFilter

MIN_TYPO_LETTERS = 5
"""The minimum word length for typo correction. In a shorter word, one edit often gives another word: cap, cup."""

_PHONETIC_RULES = (
    (r"quay", "key"), (r"^kn", "n"), (r"^wr", "r"), (r"ph", "f"), (r"ck|c(?![eih])|q", "k"),
    (r"z|c(?=[ei])", "s"), (r"ee|ea|eye?|ie|y", "i"),
    (r"(?<=[^aeiou])(?:le|al|ul)(?=s?$)", "el"), (r"(.)\1| ", r"\1"),
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Entity:
    """A set of labels and taught names that a noun denotes."""

    noun: str
    """The user's noun, or the taught name."""
    labels: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    is_enrolled: bool = False
    """Whether `noun` is an enrolled name, in which case an object with only a matching label does not match."""

    @property
    def is_known(self) -> bool:
        return bool(self.labels or self.names)

    @property
    def is_mover(self) -> bool:
        """Whether all labels are of people, animals or vehicles."""
        return bool(self.labels) and self.labels <= MOVERS

    @property
    def is_animal(self) -> bool:
        return self.is_mover and self.labels <= NOUNS["animal"]

    @property
    def object_filter(self) -> ObjectFilter:
        return ObjectFilter(frozenset() if self.is_enrolled else self.labels, self.names)

    def matches(self, obj: Object | Event) -> bool:
        """Whether `obj` matches. A taught name outranks a label: a taught wallet labeled "cell phone" is no phone."""
        if obj.name in self.names:
            return True
        has_conflicting_name = obj.name and obj.label not in NOUNS.get(obj.name.casefold().split()[-1], [obj.label])
        return not self.is_enrolled and obj.label in self.labels and not has_conflicting_name


PERSON = Entity("person", frozenset({"person"}))


def merge_filters(entities: list[Entity]) -> ObjectFilter:
    """Return the filter that matches an object of any of `entities`."""
    return ObjectFilter(
        {label for entity in entities for label in entity.object_filter.labels},
        {name for entity in entities for name in entity.names},
    )


@lru_cache(maxsize=1024)
def fold_text(text: str) -> str:
    """Return the comparison form of `text`: no case, accents or punctuation, and numbers in digits."""
    letters = "".join(item for item in unicodedata.normalize("NFKD", text) if not unicodedata.combining(item))
    return " ".join(re.findall(r"[^\W_]+", convert_number_words(re.sub("['’]", "", letters.casefold()))))


@lru_cache(maxsize=4096)
def compute_phonetic_key(word: str) -> str:
    """Return a key that is equal for words that speech recognition confuses."""
    for pattern, replacement in _PHONETIC_RULES:
        word = re.sub(pattern, replacement, word)
    return word


def is_one_edit_apart(first: str, second: str) -> bool:
    """Whether one substitution, insertion, deletion or transposition separates the words."""
    from rapidfuzz.distance import OSA

    return OSA.distance(first, second) == 1


@lru_cache(maxsize=4096)
def _compute_consonant_key(word: str) -> str:
    """Return a coarser phonetic key: the consonants, with voiced and voiceless pairs merged."""
    key = compute_phonetic_key(word)
    return key[:1] + re.sub(r"[aeiouh]|s$", "", key[1:]).translate(str.maketrans("dgbvm", "tkpfn"))


@cache
def _build_noun_index() -> dict[str, str]:
    """Map each form of each lexicon noun to the noun. A noun outranks another's plural: "glasses"."""
    return (
        {form: noun for noun in NOUNS for form in list_noun_forms(noun)}
        | {noun: noun for noun in NOUNS}
        | {"persons": "person"}
    )


class _VocabularyIndex:
    """The lookup tables for one set of labels and taught names."""

    def __init__(self, labels: tuple[str, ...], aliases: tuple[tuple[str, str], ...]) -> None:
        """`aliases` pairs each enrolled name or alias with its canonical name."""
        self.names = frozenset(name for _, name in aliases)
        self.enrolled_forms = {
            form: (word, name) for word, name in aliases for form in list_noun_forms(fold_text(word))
        }
        self.enrolled_forms |= {fold_text(word): (word, name) for word, name in aliases}
        self.nouns = {form: get_head_noun(label) for label in labels for form in list_noun_forms(get_head_noun(label))}
        self.nouns |= {
            form: label for label in labels for form in list_noun_forms(fold_text(label))
        } | _build_noun_index()
        self.labels_by_name = {
            name: NOUNS.get(self.nouns.get(get_head_noun(name), ""), frozenset()) for name in self.names
        }
        self.names_by_head: dict[str, set[str]] = {}
        for name in self.names:
            for form in list_noun_forms(get_head_noun(name)):
                self.names_by_head.setdefault(form, set()).add(name)
        self._logged_labels = {*labels, BUILTIN_LABEL, "person"}

    @cached_property
    def logged_words(self) -> list[str]:
        """Every form of an enrolled name or a logged label."""
        nouns = (form for form, noun in self.nouns.items() if NOUNS.get(noun, {noun}) & self._logged_labels)
        return [*self.enrolled_forms, *nouns]


_build_index = lru_cache(maxsize=4)(_VocabularyIndex)


class Vocabulary:
    def __init__(self, app_context: AppContext) -> None:
        self._labels = tuple(app_context.event_log.list_labels())
        aliases = {name: name for name in app_context.event_log.list_names()}
        aliases |= EnrollmentRepository(app_context.database).get_name_map()
        self._index = _build_index(self._labels, tuple(aliases.items()))

    @property
    def static_objects(self) -> Entity:
        """The entity of all logged objects other than movers."""
        return Entity("thing", frozenset(self._labels) - MOVERS, self._index.names)

    @property
    def all_objects(self) -> Entity:
        return Entity("thing", frozenset(self._labels), self._index.names)

    def is_enrolled(self, phrase: str) -> bool:
        return phrase in self._index.enrolled_forms

    def match_exact(self, phrase: str) -> Entity | None:
        """Return the entity of a folded `phrase` that is a taught name or a known noun."""
        noun = self._index.nouns.get(phrase)
        labels = self._get_labels(noun) if noun else frozenset()
        if phrase in self._index.enrolled_forms:
            word, name = self._index.enrolled_forms[phrase]
            return Entity(word, labels, frozenset({name}), is_enrolled=True)
        # "Keys" also finds the car keys, and "cup" finds the blue mug.
        names = self._index.names_by_head.get(phrase, set()) | {
            name for name, kind in self._index.labels_by_name.items() if kind and kind <= labels
        }
        if noun is None and not names:
            return None
        return Entity(BUILTIN_LABEL if labels == {BUILTIN_LABEL} else noun or phrase, labels, frozenset(names))

    def _get_labels(self, noun: str) -> frozenset[str]:
        """The lexicon's labels for `noun`, plus logged labels that are it, a synonym or a subtype ("pill bottle")."""
        lexicon_labels = NOUNS.get(noun, frozenset())
        if lexicon_labels and lexicon_labels <= MOVERS:
            return lexicon_labels
        return lexicon_labels | {
            label
            for label in self._labels
            if noun in (label, get_head_noun(label)) or (NOUNS.get(label) and NOUNS[label] <= lexicon_labels)
        }

    def match_homophone(self, phrase: str) -> Entity | None:
        """Return the logged entity that is a homophone of `phrase`, or differs by a transposed or dropped letter."""
        key = compute_phonetic_key(phrase)
        homophones = (word for word in self._index.logged_words if compute_phonetic_key(word) == key)
        typos = (
            word
            for word in self._find_typo_matches(phrase)
            if len(word) != len(phrase) or sorted(word) == sorted(phrase)
        )
        return next(map(self.match_exact, chain(homophones, typos)), None)

    def match_fuzzy(self, phrase: str) -> Entity | None:
        """Return a logged entity that sounds similar to `phrase`.

        The caller must tell the user about the substitution.
        """
        key = _compute_consonant_key(phrase)
        similar = (
            word
            for word in self._index.logged_words
            if _compute_consonant_key(word) == key and abs(len(word) - len(phrase)) < 2
        )
        swapped = (
            word
            for word in self._index.logged_words
            if len(word) > 3 and word[0] == phrase[0] and sorted(word) == sorted(phrase)
        )
        entities = map(
            self.match_exact, chain(self._find_typo_matches(phrase), swapped, similar if len(key) > 1 else ())
        )
        return next((entity for entity in entities if entity and not entity.is_mover), None)

    def _find_typo_matches(self, phrase: str) -> Iterator[str]:
        long_words = (
            word
            for word in self._index.logged_words
            if min(len(word), len(phrase)) >= MIN_TYPO_LETTERS and word[0] == phrase[0]
        )
        return (word for word in long_words if is_one_edit_apart(word, phrase))

    def resolve(self, words: str) -> Entity:
        phrase = strip_determiner(words)
        return self.match_exact(phrase) or self.match_homophone(phrase) or Entity(phrase)

    def find_mentions(self, text: str) -> list[Entity]:
        """Return the known entities that `text` mentions."""
        words = fold_text(text).split()
        runs = (" ".join(words[start : start + length]) for length in (3, 2, 1) for start in range(len(words)))
        return list(dict.fromkeys(subject for run in runs if (subject := self.match_exact(run)) and subject.is_known))


def strip_determiner(words: str) -> str:
    """`words`, folded, without a leading article or possessive."""
    return re.sub(r"^(my|our|the|an?) ", "", fold_text(words))


def get_head_noun(name: str) -> str:
    """Return the last word of `name`, folded."""
    return fold_text(name).rpartition(" ")[2]
