"""Validates and stores a model's observations of pictures. Free text, refusals and guesses are rejected."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from argus_live.core.context import AppContext
from argus_live.tools.arguments import ObjectId
from argus_live.tools.registry import ToolArguments
from argus_live.tools.video import Picture
from argus_live.tools.video_range import ESTIMATED_TIME_CAVEAT
from memory.errors import ArgusError
from memory.labels import CONTAINERS, FURNITURE, MOVERS
from memory.repositories.findings import Finding, FindingRepository

MIN_CONFIDENCE = 0.5
"""An observation with a lower self-reported confidence is a guess."""

NOT_AN_OBSERVATION = re.compile(
    r"\b(I|I['’]m|sorry|unable|cannot|can['’]t|as an AI|unknown|unclear|unsure|not sure|n/a"
    r"|maybe|perhaps|possibly|probably|might|guess)\b|^\W*$",
    re.IGNORECASE,
)

QUOTED = re.compile(r'["“][^"”]+["”]')
"""Text read from a picture, which is exempt from `NOT_AN_OBSERVATION`."""

NAME_ASPECT = "name"
"""The aspect that names an unknown object."""


def _validate_observation(text: str) -> str:
    if NOT_AN_OBSERVATION.search(QUOTED.sub("words", text)):
        raise ValueError("that is a refusal or a guess, and only what is plainly seen is recorded")
    return text


ShortText = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=60, pattern=r"^[^\n]+$"),
    AfterValidator(_validate_observation),
]


class Observation(ToolArguments):
    subject: ShortText
    """What was looked at, such as `mug`."""
    aspect: ShortText
    """What was asked of it, in a word or two: `colour`, `text`, `action`, `name`, `same as object 7`."""
    claim: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=160, pattern=r"^[^\n]+$"),
        AfterValidator(_validate_observation),
    ]
    """What the pictures show of that, as a short phrase such as `red`. Put words that you read in quotes."""
    pictures: list[str] = Field(min_length=1, max_length=12)
    """The references of the pictures that show it, such as `P3`."""
    confidence: float = Field(ge=MIN_CONFIDENCE, le=1)
    limits: str = Field("", max_length=200)
    """What made it hard to see."""
    object_id: ObjectId | None = None
    """The logged object that it is about. With the aspect `name`, an unnamed object takes the claim as its label."""


def store_observation(
    app_context: AppContext, as_of: float, observation: Observation, shown_pictures: Mapping[str, Picture]
) -> Finding:
    """Store `observation` as a model's finding. Its source and times come from the pictures, not from the model."""
    if unknown_references := [reference for reference in observation.pictures if reference not in shown_pictures]:
        raise ArgusError(
            f"You have not seen {unknown_references[0][:20]}. Give the references of pictures that you were shown."
        )
    if observation.object_id and not app_context.event_log.get_object(observation.object_id, as_of):
        raise ArgusError(f"There is no object {observation.object_id}. Leave object_id out.")
    pictures = [shown_pictures[reference] for reference in observation.pictures]
    times = [picture.time for picture in pictures if picture.source == pictures[0].source]
    limits = [f"A model's reading of {len(pictures)} downscaled frames.", observation.limits]
    if any(picture.estimated for picture in pictures):
        limits.append(ESTIMATED_TIME_CAVEAT)
    findings = FindingRepository(app_context.database)
    with app_context.database.transaction():
        if observation.object_id and observation.aspect.casefold() == NAME_ASPECT:
            if not re.fullmatch(r"[\w' -]{2,40}", observation.claim):
                raise ArgusError("A name is a word or two, such as stapler. Shorten the claim.")
            # These labels change how an object is tracked, so a model may not assign them.
            if (label := observation.claim.casefold()) not in MOVERS | FURNITURE | CONTAINERS:
                findings.label_object(observation.object_id, label)
        return findings.add(
            Finding(
                pictures[0].source, min(times), max(times), observation.subject, observation.aspect, observation.claim,
                observation.confidence, f"vision model {app_context.settings.llm.model}",
                " ".join(filter(None, limits)),
                by_model=True, object=observation.object_id,
            )
        )  # fmt: skip
