"""The base class of settings groups."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Unknown keys are rejected, and each field's docstring is its description."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )
