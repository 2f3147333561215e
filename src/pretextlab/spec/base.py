"""The base of every spec model."""

from pydantic import BaseModel, ConfigDict


class Part(BaseModel):
    """Immutable settings that refuse unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
