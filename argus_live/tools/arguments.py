"""Argument types that tools share, with their JSON schemas and bounds."""

from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from memory.geometry import Box


def _validate_box(box: Box) -> Box:
    if not box.is_in_picture:
        raise ValueError("a box is [left, top, right, bottom], each from 0 to 1")
    return box


def _validate_row_id(row_id: int) -> int:
    """SQLite's limit must stay out of the JSON schema: Anthropic rejects a schema that contains 2**63."""
    if row_id >= 2**63:
        raise ValueError("no object has such a large id")
    return row_id


Timestamp = Annotated[float, "timestamp"]
"""Unix seconds in Python. `Tool.parse_arguments` parses it from the caller's text."""

ShortText = Annotated[str, Field(max_length=500)]
SourceName = Annotated[str, Field(max_length=200)]
ObjectId = Annotated[int, Field(ge=1), AfterValidator(_validate_row_id)]
Region = Annotated[
    Box,
    AfterValidator(_validate_box),
    WithJsonSchema({"type": "array", "items": {"type": "number"}, "description": "[left, top, right, bottom], 0 to 1"}),
]
