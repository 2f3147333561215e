"""From a part's settings, as a spec gives them, to the validated part."""

import inspect
from functools import partial

from pydantic import BeforeValidator

from pretextlab.errors import InputError
from pretextlab.parts import code, kinds
from pretextlab.parts.base import Part
from pretextlab.parts.kinds import Family


def find(family: Family, kind: str) -> type[Part]:
    """The class that `kind` names. It must be a part of `family`, with all its methods written."""
    return require_part(family, kind, kinds.import_kind(family, kind))


def require_part(family: Family, kind: str, found: object) -> type[Part]:
    """Return `found`, which goes by the name `kind`, if it is a finished part of `family`."""
    if not (isinstance(found, type) and issubclass(found, Part) and found.family == family):
        raise InputError(f"{kind!r} is no {family}. Derive it from pretextlab.{family.title()}")
    if inspect.isabstract(found):
        lacking = " and ".join(sorted(found.__abstractmethods__))
        raise InputError(
            f"{kind!r} lacks {lacking}. help(pretextlab.{family.title()}) shows what it needs"
        )
    return found


def resolve(family: Family, given: object) -> Part:
    """The validated part, from a mapping of its settings or from an instance.

    A user's instance is built again from its settings, so that it runs its module's current code.
    """
    tag = "given" if family == "pairing" else "kind"
    if isinstance(given, Part) and given.family == family:
        if code.is_built_in(type(given)):
            return given
        path = f"{type(given).__module__}:{type(given).__qualname__}"
        if code.is_interactive(type(given)):
            return given.model_copy(update={tag: path})
        named = getattr(given, tag)
        given = given.given_settings() | {tag: named if named in kinds.installed(family) else path}
    if not isinstance(given, dict):
        raise InputError(f"{given!r:.80} does not fit. Write a mapping such as {{{tag}: ...}}")
    if not isinstance(kind := given.get(tag), str):
        raise InputError(f"`{tag}` is missing. Add it; docs/reference/spec.md lists the kinds")
    return find(family, kind).from_settings(given)


def any_of(family: Family) -> BeforeValidator:
    """The validator of a setting that takes any part of a family."""
    return BeforeValidator(partial(resolve, family))
