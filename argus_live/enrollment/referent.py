"""Resolves the demonstrative in "these are my keys" to an object."""

from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING

from argus_live.core.context import AppContext
from memory.errors import ArgusError
from memory.geometry import Box
from memory.labels import FURNITURE, MOVERS
from memory.models import EventType, Object, State
from memory.repositories.events import ARRIVALS
from processors.media.images import crop_image
from processors.media.packets import Image
from processors.recognition.embedder import Embedder
from processors.recognition.novelty import extract_novel_object

if TYPE_CHECKING:
    from argus_live.recording.reader import RecordingReader

IMMEDIATE_WINDOW_S = 10.0
"""An object put down or picked up this recently is the referent, whatever else is in view."""
RECENT_WINDOW_S = 120.0
"""The same limit if nobody is holding anything."""
REFERENCE_OFFSETS_S = (20.0, 8.0, 3.0)
"""Offsets before the utterance of the reference frames, which are assumed not to show the object."""
PERSON_MARGIN = 0.15
"""How far outside a person's box a held object may be, as a fraction of the frame."""


class ReferentResolver:
    def __init__(self, app_context: AppContext, recording_reader: "RecordingReader", embedder: Embedder) -> None:
        self._app_context, self._recording_reader, self._embedder = app_context, recording_reader, embedder

    def resolve_referent(self, as_of: float) -> int | Image:
        """Return an object id, or the cutout of a handheld object that is not in the log."""
        events = self._app_context.event_log.list_events(
            since=as_of - RECENT_WINDOW_S, until=as_of, kinds=[*ARRIVALS, EventType.HELD], newest_first=True
        )
        objects = (event for event in events if event.label not in MOVERS | FURNITURE)
        handled = (event for event in objects if not self._app_context.event_log.is_initial_detection(event))
        last = next(handled, None)
        if (last is None or as_of - last.time > IMMEDIATE_WINDOW_S) and (
            cutout := self.find_lifted_cutout(as_of)
        ) is not None:
            return cutout
        if last is None or last.object is None:
            raise ArgusError("I can't tell which thing you mean. Put it down in view, then tell me again.")
        return last.object

    def find_lifted_cutout(self, as_of: float) -> Image | None:
        """Return the cutout of what a person in view has lifted in the last few seconds."""
        for source in dict.fromkeys(person.source for person in self.list_people(as_of)):
            images, boxes = {}, []
            for offset_s in (0, *REFERENCE_OFFSETS_S):
                with suppress(ArgusError):
                    if person_boxes := [person.box for person in self.list_people(as_of - offset_s, source)]:
                        images[offset_s] = self._recording_reader.read_frame(source, as_of - offset_s).image
                        boxes += person_boxes
            region = reduce(Box.union, boxes, Box(1, 1, 0, 0)).expand(PERSON_MARGIN)
            if 0 in images and len(images) > 1:
                current, *earlier = (crop_image(image, region) for image in images.values())
                if (cutout := extract_novel_object(current, earlier, self._embedder.dino)) is not None:
                    return cutout
        return None

    def list_people(self, as_of: float, source: str | None = None) -> list[Object]:
        return [
            obj
            for obj in self._app_context.event_log.list_present_objects(as_of, ["person"], source)
            if obj.state is State.VISIBLE
        ]
