"""Tags every word of a question as a keyword, an entity, a location, a source, a time or unknown."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from argus_live.core.context import AppContext
from argus_live.core.time import TimeRange, find_time_range, parse_time_range
from argus_live.core.time.numbers import convert_number_words
from argus_live.nlg.locations import CELLS, describe_zone
from argus_live.nlu.keyword_tagger import (
    FUNCTION_WORDS,
    VERBS,
    find_determiner,
    match_longest,
    match_unlisted_keyword,
    measure_keyword,
    tag_keyword,
)
from argus_live.nlu.keywords import (
    DETERMINERS,
    DIRECTIONS,
    KEYWORD_TAGS,
    ORDINALS,
    OWNED,
    RELATIONS,
    Tag,
)
from argus_live.nlu.slots import LOCATION_NOUNS, REGIONS
from argus_live.nlu.tags import Tags, Token
from argus_live.queries.entity_resolver import Entity, Vocabulary, fold_text
from argus_live.queries.lexicon import PRONOUNS
from argus_live.queries.models import LocationConstraint, Relation
from memory.labels import FURNITURE
from memory.models import Source

MAX_UNKNOWN_NAME_WORDS = 3


class Tagger:
    """Holds a snapshot of the vocabulary, zones and sources as of one time."""

    def __init__(self, app_context: AppContext, timestamp: float, default_source: str | None = None) -> None:
        """`default_source` applies to any text that names no source."""
        self.vocabulary, self.default_source = Vocabulary(app_context), default_source
        self.sources = [source for source in app_context.sources.list_all() if source.started <= timestamp]
        self._at = timestamp
        drawn = (name for zones in app_context.settings.zones.values() for name in zones)
        self._zones = {
            fold_text(zone).removeprefix("the "): zone
            for zone in (*app_context.event_log.list_zones(), *drawn)
            if zone not in CELLS
        }
        self._sources = {
            phrase: source_name
            for source in self.sources
            for source_name in filter(None, (source.name, source.camera))
            for name in [fold_text(source_name)]
            for phrase in (name, *(f"{name} {kind}" for kind in ("camera", "cam", "video", "clip")), f"camera {name}")
            if phrase not in KEYWORD_TAGS
            and phrase not in self._zones
            and (" " in phrase or not self.vocabulary.match_exact(phrase))
        }

        # "The garden video" will do for garden_2026_spring, unless another begins so too.
        first_word_counts = Counter(fold_text(source.name).partition(" ")[0] for source in self.sources)
        for source in self.sources:
            if first_word_counts[first := fold_text(source.name).partition(" ")[0]] == 1 and first not in KEYWORD_TAGS:
                self._sources = {f"{first} {kind}": source.name for kind in ("camera", "video", "clip")} | self._sources

    def find_video(self, named: str | None = None) -> Source | None:
        """Return the file to which a position refers: the one `named`, else the newest that has started."""
        files = [
            source for source in self.sources if not source.live and source.is_selected_by(named or self.default_source)
        ]
        return files[-1] if files else None

    def _get_clock_source(self, named: str | None) -> Source | None:
        """Return the file in which "at 1:30" is a position. In a camera's dated footage it is a time of day."""
        video = self.find_video(named)
        return None if video and video.camera else video

    def tag(self, text: str) -> Tags:
        """`text` must be normalized."""
        tags = self._tag_words(text, None)
        return self._tag_words(text, tags.source) if tags.time_range and tags.source else tags

    def parse_time(self, text: str) -> TimeRange | None:
        return parse_time_range(text, self._at, self._get_clock_source(None))

    def find_location(self, name: str) -> LocationConstraint | None:
        """Return the zone, region of the picture or common location with this `folded` name."""
        location = self._look_up_location(name, has_prefix=True)
        return location if isinstance(location, LocationConstraint) else None

    def split_scope(self, text: str) -> Iterator[tuple[str, TimeRange | None, str | None]]:
        """Yield each reading of `text` as (remaining words, time range, source), the most specific first."""
        for rest, source in self._split_source(convert_number_words(text)):
            words = rest.split()
            if found := find_time_range(self._mask_non_times(words), self._at, self._get_clock_source(source)):
                time_range, run = found
                # In "the lunch box", "lunch" modifies a noun.
                follows_determiner = run.start and words[run.start - 1] in DETERMINERS
                if not (follows_determiner or (words[run.start] == "the" and run.stop < len(words))):
                    yield (
                        " ".join(words[: run.start] + words[run.stop :]),
                        None if time_range.is_now else time_range,
                        source,
                    )
            yield rest, None, source

    def _split_source(self, text: str) -> list[tuple[str, str | None]]:
        """Return `text` without the phrase that names a source, and with "in view" in its place."""
        for match in re.finditer(r" (?:on|in|from|at) (?:the )?(?=(\S+(?: \S+){0,4}))", text):
            words = match[1].split()
            length, source = match_longest([fold_text(word) for word in words], 0, self._sources.get)
            # In "on the hall table", "hall" modifies a noun.
            if source and not self.vocabulary.match_exact(" ".join(words[length : length + 1])):
                before, after = text[: match.start()], text[match.end() + len(" ".join(words[:length])) :]
                return [(before + after, source), (f"{before} in view{after}", source)]
        return [(text, self.default_source)]

    def _tag_words(self, text: str, source: str | None) -> Tags:
        words = convert_number_words(text).split()
        time_range = None
        if found := find_time_range(self._mask_non_times(words), self._at, self._get_clock_source(source)):
            time_range, run = found
            del words[run]
        tags = Tags(fold_text(" ".join(words)).split(), time_range, source=self.default_source)
        position = 0
        while position < len(tags.words):
            symbol_count = len(tags.shape)
            if length := self._tag_location(tags, position) or self._tag_entity(tags, position):
                tags.modifiers += _find_modifiers(tags, position)
            end = position + (length or tag_keyword(tags, position))
            symbol = tags.shape[-1] if len(tags.shape) > symbol_count else ""
            tags.tokens.append(Token(symbol, " ".join(tags.words[position:end])))
            position = end
        return tags

    def _mask_non_times(self, words: list[str]) -> list[str]:
        """Mask the words that resemble a time expression but are not: "my lunch box", "came by", "the second cup"."""
        masked, bare = [*words], [fold_text(word) for word in words]
        for start, word in enumerate(words):
            following = " ".join(bare[start + 1 : start + 2])
            length, _ = match_longest(bare, start, lambda phrase: self._is_name(phrase) or None)
            if (word in OWNED and following != "day") or (
                following == "by" and KEYWORD_TAGS.get(word) not in (None, Tag.SCENE)
            ):
                length = length or 2
            if f"{word} {following}" in ("most recently", "most lately", "how recently", "what about", "how about"):
                length = 2
            if word == "second" and self.vocabulary.match_exact(following):
                length = 1
            masked[start : start + length] = ["_"] * len(masked[start : start + length])
        return masked

    def _is_name(self, phrase: str) -> bool:
        named = self.vocabulary.is_enrolled(phrase) or phrase in self._zones
        return named or (" " in phrase and (phrase in self._sources or bool(self.vocabulary.match_exact(phrase))))

    def _tag_location(self, tags: Tags, start: int) -> int:
        """Tag a zone, a source, a region or a preposition with a landmark at `start`. Return its length, or 0."""
        words = tags.words
        prefix, relation = match_longest(words, start, RELATIONS.get)
        name = (
            start
            + prefix
            + (" ".join(words[start + prefix : start + prefix + 1]) in ("the", "my", "your", "our", "that"))
        )
        name += bool(relation) and name > start + prefix and self._is_furniture_modifier(tags, name)
        length, found = match_longest(
            words, name, lambda phrase: self._look_up_location(phrase, has_prefix=name > start)
        )
        entity_length, obj = match_longest(words, name, self.vocabulary.match_exact)
        if name + max(length, entity_length) - start <= measure_keyword(words, start):
            return 0
        direction = DIRECTIONS.get(" ".join(words[start : start + prefix]))
        if isinstance(found, str) and length >= entity_length:
            tags.source = found
        elif isinstance(found, LocationConstraint) and length >= entity_length + (not prefix):
            found, length = self._extend_region(replace(found, direction=direction), tags, name, length)
            tags.locations.append(found)
        elif relation and obj and not obj.is_mover and name > start + prefix and _is_locative(tags, start):
            utterance = " ".join([*words[start : start + prefix], "the", obj.noun])
            tags.locations.append(
                LocationConstraint(utterance, landmark=obj, relation=Relation(relation), direction=direction)
            )
            length = entity_length
        else:
            return 0
        tags.shape.append("LOCATION")
        return name + length - start

    def _extend_region(
        self, region: LocationConstraint, tags: Tags, start: int, length: int
    ) -> tuple[LocationConstraint, int]:
        """Add a following "of the laptop" to the `region` of `length` words at `start`. Return both, updated."""
        end = start + length
        landmark_length, landmark = match_longest(tags.words, end + 2, self.vocabulary.match_exact)
        if landmark is None or tags.words[end : end + 2] not in (["of", "the"], ["of", "my"]):
            return region, length
        length += 2 + landmark_length
        if landmark.labels & FURNITURE and region.direction is None:
            # "On the left side of the table" is approximated by that side of the picture.
            return region, length
        if tags.words[start] not in ("left", "right") or landmark.is_mover:
            tags.unknown_words.append(landmark.noun)
            return region, length
        relation = Relation(f"{tags.words[start]} of")
        return LocationConstraint(
            f"to the {relation} the {landmark.noun}", landmark=landmark, relation=relation
        ), length

    def _is_furniture_modifier(self, tags: Tags, start: int) -> bool:
        """Whether this is "hall" in "the hall table", with no zone of that name. It may still name the camera."""
        word, pair = "".join(tags.words[start : start + 1]), " ".join(tags.words[start : start + 2])
        furniture = self.vocabulary.match_exact(pair.removeprefix(word).strip())
        if (
            not (furniture and furniture.labels & FURNITURE)
            or word in REGIONS
            or word in FUNCTION_WORDS
            or self._is_name(pair)
        ):
            return False
        tags.source = self._sources.get(word, tags.source)
        return word not in self._zones and not self._look_up_location(pair, has_prefix=True)

    def _look_up_location(self, phrase: str, has_prefix: bool) -> LocationConstraint | str | None:
        """`has_prefix` is whether a preposition or an article precedes `phrase`. "Left" and "right" require one."""
        ending = [zone for words, zone in self._zones.items() if words.endswith(f" {phrase}")]
        if zone := self._zones.get(phrase) or (
            ending[0] if has_prefix and len(ending) == 1 and phrase not in KEYWORD_TAGS else None
        ):
            return LocationConstraint(describe_zone(zone), zone=zone)
        if phrase in self._sources:
            return self._sources[phrase]
        if phrase in REGIONS and (has_prefix or phrase not in ("left", "right")):
            name, cells = REGIONS[phrase]
            return LocationConstraint(describe_zone(name), cells=cells)
        common = re.sub("^(front|back|kitchen) ", "", phrase) in LOCATION_NOUNS or phrase == "living room"
        return LocationConstraint(describe_zone(phrase)) if has_prefix and common else None

    def _tag_entity(self, tags: Tags, start: int) -> int:
        """Tag a known noun, a misspelling of one or an unknown name at `start`. Return its length, or 0."""
        words, word = tags.words, tags.words[start]
        before, keyword_length = find_determiner(tags, start), measure_keyword(words, start)
        length, subject = match_longest(words, start, self.vocabulary.match_exact)
        ordinary = word in FUNCTION_WORDS or word in KEYWORD_TAGS or word in ORDINALS or word in ("he", "she", "him")
        if subject is None:
            return 0 if ordinary or keyword_length else self._tag_unknown_entity(tags, start, before)
        is_noun_position = before in OWNED or (before in DETERMINERS and (subject.is_enrolled or not subject.is_known))
        if (not is_noun_position or keyword_length > length) and (
            length <= keyword_length or (ordinary and length == 1)
        ):
            return 0
        if not (before or subject.is_known) and tags.matches_shape("ACTOR$"):
            return 0
        more, head = match_longest(words, start + length, self.vocabulary.match_exact)
        following = " ".join(words[start + length : start + length + 1])
        if word not in PRONOUNS and following not in FUNCTION_WORDS and not measure_keyword(words, start + length):
            # The head noun determines the class: a phone charger is no phone, and a tea mug is a mug.
            if head and head.is_known:
                tags.unknown_words += [] if head.labels & subject.labels else [subject.noun]
                length, subject = length + more, head
            elif head or (following.endswith("er") and following not in KEYWORD_TAGS):
                length += more or 1
                subject = Entity(" ".join(words[start : start + length]))
        tags.add_mention(subject, before)
        return length

    def _tag_unknown_entity(self, tags: Tags, start: int, before: str) -> int:
        length = self._count_unknown_words(tags.words, start, bool(before))
        words = tags.words[start : start + length]
        for end in range(length, 0, -1):
            if subject := self.vocabulary.match_homophone(" ".join(words[:end])):
                tags.add_mention(subject, before)
                return end
        more, head = match_longest(tags.words, start + length, self.vocabulary.match_exact)
        if (
            head
            and tags.words[start + length] not in FUNCTION_WORDS
            and not measure_keyword(tags.words, start + length)
        ):
            if head.is_known:
                return 0
            words = tags.words[start : start + length + more]
        if KEYWORD_TAGS.get(" ".join(tags.words[start + length :][:1])) is Tag.ANYTHING:
            return 0
        expected = before or (not tags.mentions and tags.matches_shape("(WHERE (is|are|was|were)|FIND|HOW_MANY)$"))
        if not expected or not words or (tags.mentions and not tags.has_word("and") and tags.shape[-1] not in VERBS):
            return 0
        name = " ".join(words)
        if subject := self.vocabulary.match_fuzzy(name):
            tags.fuzzy_matches[name] = subject.noun
        tags.add_mention(subject or Entity(name), before)
        return len(words)

    def _count_unknown_words(self, words: list[str], start: int, after_determiner: bool) -> int:
        """Return the number of consecutive unknown words from `start`."""
        run = words[start : start + MAX_UNKNOWN_NAME_WORDS]
        for length, word in enumerate(run):
            known = (
                word in FUNCTION_WORDS
                or word in KEYWORD_TAGS
                or word.isdecimal()
                or measure_keyword(words, start + length)
            )
            is_typo = (length or not after_determiner) and match_unlisted_keyword(word)
            if known or is_typo or word in ORDINALS or self.vocabulary.match_exact(word):
                return length
        return len(run)


def _find_modifiers(tags: Tags, noun_index: int) -> list[str]:
    """Return the modifiers of the noun at `noun_index`: "all" and "other" in "all of the other cups"."""
    modifiers = []
    for index in reversed(range(noun_index)):
        word = tags.words[index]
        if index in tags.modifier_indexes or word == "another":
            modifiers.append(word)
        elif not (word in DETERMINERS or word in ("of", "first", "last") or word in ORDINALS or word.isdecimal()):
            break
    return modifiers


def _is_locative(tags: Tags, start: int) -> bool:
    """Whether the preposition at `start` is locative, unlike in "what happened to my cup?" or "point at the cup"."""
    if tags.words[start] == "to":
        return bool(tags.keyword_tags & {Tag.ARRIVE, Tag.MOVE, Tag.GO, Tag.RETURN})
    about = tags.words[start - 1] in ("update", "updates", "news", "report", "status", "info", "eye", "eyes", "check")
    return start == 0 or not (about or (not tags.mentions and tags.matches_shape("(FIND|HOW_MANY)$")))
