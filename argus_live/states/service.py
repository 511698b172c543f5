"""Teaching, correcting and removing state regions."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from argus_live.core.context import AppContext
from argus_live.core.time import format_iso
from argus_live.recording.reader import RecordingReader
from argus_live.states.backfill import StateBackfill
from argus_live.states.models import StateModels
from memory.errors import ArgusError
from memory.geometry import Box
from memory.repositories.alert_rules import AlertRuleRepository
from memory.repositories.erasure import purge_deleted_data
from memory.repositories.states import StateExample, StateRegion, StateRepository
from processors.media.images import crop_image
from processors.states.classifier import are_distinguishable
from processors.states.features import decode_features, encode_features, sample_region
from processors.states.tracker import has_changed

MAX_REGION_COUNT = 50
MAX_VALUE_COUNT = 6
MAX_EXAMPLES_PER_REQUEST = 24
MAX_NAME_CHARS = 60
MIN_SIDE_PX = 12
NEARBY_OFFSETS_S = (-1.0, -0.5, 0.5, 1.0)
"""The frames around an example that are stored with it, if they differ."""
UNKNOWN_VALUE = "unknown"

_CANONICAL_VALUES = {"shut": "closed", "close": "closed", "opened": "open"}


class StateService:
    def __init__(self, app_context: AppContext, reader: RecordingReader, get_models: Callable[[], StateModels]) -> None:
        self._app_context, self._reader, self._get_models = app_context, reader, get_models
        self._repository = StateRepository(app_context.database)

    def add_examples(
        self, name: str, examples: Sequence[tuple[str, float]], source: str | None = None, box: Box | None = None
    ) -> StateRegion:
        """Store each value with the region's appearance at its time. A new `name` needs `source` and `box`.

        Nothing is stored unless every example is valid. Follow this with `apply_region` or `start_applying`.
        """
        name = _clean_text(name, "name", ("the ", "my ", "our "))
        examples = [(normalize_value(value), timestamp) for value, timestamp in examples]
        existing = self._repository.find_region(name)
        source, box = self._resolve_location(name, existing, source, box)
        if not 0 < len(examples) <= MAX_EXAMPLES_PER_REQUEST:
            raise ArgusError(f"Give from 1 to {MAX_EXAMPLES_PER_REQUEST} examples, such as open=14:05.")
        if len({value for value, _ in examples}.union(existing.values if existing else ())) > MAX_VALUE_COUNT:
            raise ArgusError(f"A state can have at most {MAX_VALUE_COUNT} values.")
        new_examples = [self._build_example(source, box, value, timestamp) for value, timestamp in examples]
        with self._app_context.database.transaction():
            existing = self._repository.find_region(name)
            region_id = existing.id if existing else self._repository.add_region(name, source, box)
            for example in new_examples:
                self._remove_contradicted(region_id, example, new_examples)
                self._repository.add_example(region_id, example)
            self._repository.set_backfill_cursor(region_id, math.inf)
            return self.get_region(name)

    def apply_region(self, region: StateRegion) -> Iterator[float]:
        """Classify the recording that is kept, and yield the fraction done. It needs examples of two values."""
        if len(region.values) > 1:
            yield from StateBackfill(self._app_context, self._reader, self._get_models()).apply_region(region)

    def start_applying(self, region: StateRegion) -> None:
        """Return once the newest part of the recording is classified, and continue on another thread."""
        progress = self.apply_region(region)
        if next(progress, 1.0) < 1.0:
            threading.Thread(target=list, args=[progress], name="state backfill", daemon=True).start()

    def resume_backfills(self) -> None:
        """Finish the backfills that a stop or a crash interrupted. Blocks until they are done."""
        for region in self._repository.list_regions():
            if self._repository.get_backfill_cursor(region.id) is not None:
                list(self.apply_region(region))

    def get_region(self, name: str) -> StateRegion:
        if region := self._repository.find_region(name):
            return region
        raise ArgusError(f"There is no state called {name[:MAX_NAME_CHARS]!r}. `argus states` lists them.")

    def remove_region(self, name: str) -> None:
        """Delete the region, its history, and the rules about its values."""
        region, rules = self.get_region(name), AlertRuleRepository(self._app_context.database)
        with self._app_context.database.transaction():
            self._repository.remove_region(region.id)
            for rule in rules.list_rules():
                if rule.spec.value and rule.spec.subject == region.name:
                    rules.remove_rule(rule.id)
        purge_deleted_data(self._app_context.database)

    def _resolve_location(
        self, name: str, existing: StateRegion | None, source: str | None, box: Box | None
    ) -> tuple[str, Box]:
        if existing:
            if source not in (None, existing.source) or box not in (None, existing.box):
                raise ArgusError(f"A state called {name!r} is marked elsewhere. Remove it first, or use another name.")
            return existing.source, existing.box
        if source is None or box is None:
            raise ArgusError(f"There is no state called {name!r} yet. Give its source and its box.")
        if not box.is_in_picture:
            raise ArgusError("That box is not in the picture. Give left, top, right and bottom, each from 0 to 1.")
        if len(self._repository.list_regions()) >= MAX_REGION_COUNT:
            raise ArgusError(f"There are already {MAX_REGION_COUNT} states. Remove one first.")
        return self._app_context.sources.require(source).name, box

    def _build_example(self, source: str, box: Box, value: str, timestamp: float) -> StateExample:
        frame = self._reader.read_frame(source, timestamp)
        if min(crop_image(frame.image, box).shape[:2]) < MIN_SIDE_PX:
            raise ArgusError(f"That box is under {MIN_SIDE_PX} pixels across. Draw a larger one.")
        samples = [sample_region(frame.image, box, frame.time)]
        for offset_s in NEARBY_OFFSETS_S:
            with suppress(ArgusError):  # That time is not recorded.
                nearby = self._reader.read_frame(source, frame.time + offset_s)
                sample = sample_region(nearby.image, box, nearby.time)
                if all(has_changed(other, sample) for other in samples):
                    samples.append(sample)
        return StateExample(value, frame.time, encode_features(list(map(self._get_models().extract_features, samples))))

    def _remove_contradicted(self, region_id: int, example: StateExample, batch: Sequence[StateExample]) -> None:
        """A correction replaces an earlier example that looks the same, unless that is its value's only one."""
        features, stored = decode_features(example.features)[0], self._repository.list_examples(region_id)
        for other_id, other in list(stored.items()):
            if other.value == example.value or are_distinguishable(features, decode_features(other.features)[0]):
                continue
            del stored[other_id]
            if other in batch or all(state_example.value != other.value for state_example in stored.values()):
                raise ArgusError(
                    f"That looks the same as the example of {other.value!r} at {format_iso(other.time)}. "
                    "Choose another moment, or mark a tighter box around the part that changes."
                )
            self._repository.remove_example(other_id)


def normalize_value(value: str) -> str:
    value = _clean_text(value, "value", ()).casefold()
    if value == UNKNOWN_VALUE:
        raise ArgusError(f"{UNKNOWN_VALUE!r} is reserved for when Argus cannot tell. Choose another value.")
    return _CANONICAL_VALUES.get(value, value)


def _clean_text(text: str, role: str, prefixes: Sequence[str]) -> str:
    text = " ".join(text.split())
    text = next((text[len(prefix) :] for prefix in prefixes if text.casefold().startswith(prefix)), text)
    if not (any(map(str.isalnum, text)) and text.isprintable() and len(text) <= MAX_NAME_CHARS):
        raise ArgusError(f"A state's {role} needs a letter or a digit, and at most {MAX_NAME_CHARS} characters.")
    return text
