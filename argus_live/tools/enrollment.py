"""Tools that enroll, correct and rename objects. None takes a file, so enrollment from photos is elsewhere."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from argus_live.tools.arguments import ObjectId
from argus_live.tools.context import ToolContext
from memory.models import Object
from memory.repositories.enrollments import MAX_NAME_CHARS

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS)]


@dataclass(frozen=True, slots=True)
class EnrollmentResult:
    outcome: str
    objects: tuple[Object, ...] = ()


def teach_thing(context: ToolContext, as_of: float, name: Name, object_id: ObjectId | None = None) -> EnrollmentResult:
    """Learn a thing's name. Only when the user says what a thing is, as in "these are my keys".

    Args:
        name: What the user calls it, without "my".
        object_id: The object meant. Leave it out for what is being shown, or was just put down.
    """
    enrollment_service = context.enrollment_service
    enrollment = (
        enrollment_service.teach_recent(name, as_of)
        if object_id is None
        else enrollment_service.teach_object(name, object_id)
    )
    return EnrollmentResult(enrollment.text, enrollment.objects)


def correct_thing(context: ToolContext, as_of: float, name: Name, object_id: ObjectId) -> EnrollmentResult:
    """Record for good that an object is not the named thing. Only when the user says so."""
    context.enrollment_service.correct(name, object_id)
    return EnrollmentResult(f"Object {object_id} will not be taken for {name} again.")


def rename_thing(
    context: ToolContext, as_of: float, name: Name, new_name: Name, keep_old: bool = False
) -> EnrollmentResult:
    """Change a taught thing's name, or give it another. Only when the user asks.

    Args:
        keep_old: True if it should answer to both.
    """
    (context.enrollment_service.add_alias if keep_old else context.enrollment_service.rename)(name, new_name)
    return EnrollmentResult(f"{name} is {'also' if keep_old else 'now'} called {new_name}.")
