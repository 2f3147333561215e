"""Completes a network's settings with the defaults that its objective and backbone bring."""

from collections.abc import Mapping
from typing import Any

from pretextlab.encoders.networks.part import as_settings, locate
from pretextlab.errors import InputError
from pretextlab.parts.kinds import NetworkFamily
from pretextlab.parts.overlay import SHORT_KEYS, overlay

Settings = dict[str, Any]
_USUAL: Settings = {
    "objective": {"kind": "simclr"},
    "augmentation": {"kind": "standard"},
    "optimizer": {"kind": "adamw"},
}


def with_defaults(given: Mapping[str, object]) -> Settings:
    """The settings of `joint_embedding`, with each of its four parts as a mapping with a `kind`.

    The given settings lie over the objective's defaults, and those over the backbone's. Short
    keys, such as `crop`, move into their parts.
    """
    own = _expanded(given)
    usual: Settings = _USUAL | {"backbone": {"kind": "mlp" if own.get("of") else "convnet"}}
    of_objective = _defaults_of("objective", overlay(usual, own))
    of_backbone = _defaults_of("backbone", _layered(usual, of_objective, own))
    settings = _layered(usual, of_backbone, of_objective, own)
    if "backbone" in own:
        return settings
    if own.get("of") and getattr(
        _class_of("backbone", settings["backbone"]), "needs_images", False
    ):
        raise InputError(
            f"the backbone of the objective {settings['objective']['kind']} takes images, not the "
            "features `of`. Remove `of`, or choose another objective"
        )
    return settings | {"backbone": None} if own.get("model") else settings


def _layered(*layers: Settings) -> Settings:
    settings: Settings = {}
    for layer in layers:
        settings = overlay(settings, layer)
        for family, keys in SHORT_KEYS.items():
            short = {key: one for key in keys if (one := settings.pop(key, None)) is not None}
            if short:
                settings[family] = _with_short_keys(family, as_settings(settings[family]), short)
    return settings


def _expanded(settings: Mapping[str, object]) -> Settings:
    """Each part as a mapping. One that is `auto` or null is left to the defaults."""
    return {
        key: as_settings(value) if key in SHORT_KEYS else value
        for key, value in settings.items()
        if not (key in SHORT_KEYS and value in (None, "auto"))
    }


def _defaults_of(family: NetworkFamily, settings: Settings) -> Settings:
    return _expanded(getattr(_class_of(family, settings[family]), "defaults", {}))


def _with_short_keys(family: NetworkFamily, part: Settings, short: Settings) -> Settings:
    """A part takes those that it has, so that one `temperature` may serve a sweep of objectives."""
    if part["kind"] == "chain" and isinstance(part.get("of"), list):
        return part | {"of": [_with_short_keys(family, as_settings(x), short) for x in part["of"]]}
    known = getattr(_class_of(family, part), "model_fields", ())
    return part | {key: one for key, one in short.items() if key in known or family == "backbone"}


def _class_of(family: NetworkFamily, part: Settings) -> object:
    try:
        return locate(family, part.get("kind"))[1]
    except InputError as error:
        raise InputError(f"`{family}`: {error}") from error
