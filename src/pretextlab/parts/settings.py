"""The base of every spec model."""

from difflib import get_close_matches

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: object) -> object:
        known = list(cls.model_fields)
        is_closed = cls.model_config["extra"] == "forbid"
        for key in given if isinstance(given, dict) and is_closed else ():
            if key not in known:
                close = get_close_matches(str(key), known, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Use {', '.join(known)}."
                raise ValueError(f"unknown key {key!r}. {hint}")
        return given


def pattern_in_words(remedy: str) -> WrapValidator:
    """A validator that says `remedy` where pydantic would quote a field's regular expression."""

    def explain(value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError as invalid:
            if invalid.errors()[0]["type"] != "string_pattern_mismatch":
                raise
            raise ValueError(f"{value!r:.80} does not fit. {remedy}") from None

    return WrapValidator(explain)
