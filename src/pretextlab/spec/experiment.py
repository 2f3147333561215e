"""A whole spec: an experiment on data, or a study on simulations."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from pretextlab.spec.base import Part, pattern_in_words
from pretextlab.spec.evaluation import Diagnostics, Evaluation, Probe, RidgeProbe
from pretextlab.spec.networks import Network
from pretextlab.spec.overlay import overlay
from pretextlab.spec.parts import Learner, Pairing, Ridge, Source, Views
from pretextlab.spec.studies import Simulation, Topics

FORMAT = 1
# Names become folder names and MLflow keys.
Name = Annotated[
    str,
    Field(pattern=r"^\w[\w.-]*$", max_length=80),
    pattern_in_words("Use letters, digits and _ . - only, with no space, and start with a letter"),
]
SHARED_KEYS = ("views", "pairing", "learner", "probe")


class Method(Part):
    """One curve. Its `views`, `pairing`, `learner` and `probe` overlay those of the experiment."""

    use: Literal["psi", "x1", "x2", "whole", "network"] = "psi"
    """The features: the learned psi, X1, X2, the whole input, or a network trained on labels."""
    views: list[Views] = Field(min_length=1)
    """A mapping, or a list of them to put several pretexts side by side."""
    pairing: Pairing
    """Changes to the pairing."""
    learner: Learner
    """Changes to the learner."""
    probe: Probe
    """Changes to the probe."""
    network: Annotated[Network, Field(discriminator="kind")] | None = None
    """The network, with `use: network`."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.use == "network") != (self.network is not None):
            raise ValueError("`use: network` and a `network` go together. Give both or neither")
        if len(self.views) > 1 and self.use != "psi":
            raise ValueError("only a psi can combine several views. Give this method one")
        if self.network and self.learns and self.learner.kind != "context_encoder":
            raise ValueError("fine-tuning needs `learner: {kind: context_encoder}`")
        if self.uses_labels and self.learner.kind == "context_encoder":
            raise ValueError("a context encoder trains on whole images. Set pairing.given to none")
        return self

    @property
    def learns(self) -> bool:
        """Whether it needs a pretext model."""
        return self.use == "psi" or (self.network is not None and self.network.kind == "finetune")

    @property
    def is_control(self) -> bool:
        return not self.learns or getattr(self.learner, "epochs", None) == 0

    @property
    def uses_labels(self) -> bool:
        """Whether its pretext is built from the training labels."""
        return self.learns and self.pairing.given != "none"


class Header(Part):
    """What every spec begins with."""

    format: Literal[1] = 1
    """The version of the spec format."""
    name: Name
    """Names the run's folder and the MLflow experiment. By default the file's name."""
    seed: int = Field(0, ge=0)
    """The one source of randomness."""
    note: str | None = None
    """A sentence that is shown with the results."""


class Experiment(Header):
    """An experiment on data."""

    source: Source
    """The data."""
    views: Views
    """How an input is split into X1 and X2."""
    pairing: Pairing = Field(default_factory=Pairing)
    """Which row gives X2."""
    learner: Learner = Field(default_factory=Ridge)
    """How psi is learned."""
    probe: Probe = Field(default_factory=RidgeProbe)
    """The linear model on top of the features."""
    methods: dict[Name, Method] = Field(min_length=1)
    """The curves, by name; `null` removes one. By default `raw` (X1) and `psi`."""
    evaluation: Evaluation = Field(default_factory=Evaluation)
    """The learning curves."""
    diagnostics: Diagnostics = Field(default_factory=Diagnostics)
    """The terms of the bound."""
    export: str | None = None
    """The psi that `embed`, `load` and the MLflow model use. By default the first."""
    label_comparison: str | None = None
    """A psi to probe and diagnose for the source's second label too (the paper's Figure 4)."""

    @model_validator(mode="before")
    @classmethod
    def _resolve_methods(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        shared: dict[str, Any] = {
            "views": {},
            "pairing": {},
            "learner": {"kind": "ridge"},
            "probe": {"kind": "ridge"},
        }
        shared = overlay(shared, {key: given[key] for key in SHARED_KEYS if key in given})
        methods = given.get("methods", {"raw": {"use": "x1"}, "psi": {}})
        if isinstance(methods, dict):
            methods = {
                name: _resolved(own, shared) for name, own in methods.items() if own is not None
            }
        return given | shared | {"methods": methods}

    @field_validator("methods")
    @classmethod
    def _names_tell_the_truth(cls, methods: dict[str, Method]) -> dict[str, Method]:
        for name, method in methods.items():
            if name.startswith("psi") == method.is_control:
                raise ValueError(
                    f"{name!r}: the name of a learned representation starts with psi, and the "
                    "name of a baseline or control does not. Rename it, or set its `use`"
                )
        return methods

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        for key in ("export", "label_comparison"):
            name = getattr(self, key)
            if name is not None and name not in self.exportable:
                choices = ", ".join([*self.exportable, "null"])
                raise ValueError(f"{key} names {name!r}, which is no psi here. Use {choices}")
        return self

    @property
    def exportable(self) -> list[str]:
        return [
            name
            for name, method in self.methods.items()
            if method.use == "psi" and not method.is_control
        ]


class Study(Header):
    """A study on generated data, whose truth is known."""

    study: Annotated[Simulation | Topics, Field(discriminator="kind")]
    """Which study, and its settings."""


Spec = Experiment | Study


def _resolved(own: Any, shared: dict[str, Any]) -> Any:
    if not isinstance(own, dict):
        return own
    views = own.get("views", {})
    each = views if isinstance(views, list) else [views]
    resolved: dict[str, Any] = overlay(shared, own)
    return resolved | {"views": [overlay(shared["views"], one) for one in each]}
