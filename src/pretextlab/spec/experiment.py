"""A whole spec: an experiment on data, or a study on simulations."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from pretextlab.encoders.pretext.learners.base import AnyLearner
from pretextlab.encoders.pretext.pairing.base import AnyPairing
from pretextlab.encoders.pretext.views.base import AnyView
from pretextlab.heads.base import AnyHead, Head
from pretextlab.parts.overlay import Document, overlay
from pretextlab.parts.settings import Settings, pattern_in_words
from pretextlab.sources.base import AnySource
from pretextlab.spec.claims import WITHOUT_NULLS, ExperimentClaim, StudyClaim
from pretextlab.spec.evaluation import Diagnostics, Evaluation
from pretextlab.spec.method import Method, method_over
from pretextlab.spec.studies import Simulation, Topics

FORMAT = 2
# Names become folder names and MLflow keys.
Name = Annotated[
    str,
    Field(pattern=r"^\w[\w.-]*$", max_length=80),
    pattern_in_words("Use letters, digits and _ . - only, with no space, and start with a letter"),
]
# The keys that all methods of an experiment share, with their defaults.
SHARED: Document = {
    "views": None,
    "pairing": {"given": "none"},
    "learner": {"kind": "ridge"},
    "head": {"kind": "ridge"},
}


class Header(Settings):
    """What every spec begins with."""

    format: Literal[2] = 2
    """The version of the spec format."""
    name: Name
    """Names the run's folder and the MLflow experiment. By default the file's name."""
    seed: int = Field(0, ge=0)
    """The one source of randomness."""
    note: str | None = None
    """A sentence that is shown with the results."""


class Experiment(Header):
    """An experiment on data."""

    source: AnySource
    """The data."""
    views: AnyView | None = None
    """How an input is split into X1 and X2. Needed unless every method names its own features."""
    pairing: AnyPairing
    """Which row gives X2."""
    learner: AnyLearner
    """How psi is learned."""
    head: AnyHead
    """What predicts the label from the features."""
    methods: dict[Name, Method] = Field(min_length=1)
    """The curves, by name; `null` removes one. By default `raw` (X1) and `psi`."""
    evaluation: Evaluation = Field(default_factory=Evaluation)
    """The learning curves."""
    diagnostics: Diagnostics = Field(default_factory=Diagnostics)
    """The terms of the bound."""
    export: str | None = None
    """The learned method that `embed`, `load` and the MLflow model use. By default the first."""
    label_comparison: str | None = None
    """A psi to score and diagnose for the source's second label too (the paper's Figure 4)."""
    claims: Annotated[dict[Name, ExperimentClaim], WITHOUT_NULLS] = Field(default_factory=dict)
    """Statements that the run tests, by name; `null` removes one, or all."""

    @model_validator(mode="before")
    @classmethod
    def _resolve_methods(cls, given: JsonValue) -> JsonValue:
        """Give each method the shared keys that it does not change, and drop the `null` ones."""
        if not isinstance(given, dict):
            return given
        shared = overlay(SHARED, {key: given[key] for key in SHARED if key in given})
        methods = given.get("methods", {"raw": {"use": "x1"}, "psi": {}})
        if isinstance(methods, dict):
            methods = {
                name: method_over(shared, own) if isinstance(own, dict) else own
                for name, own in methods.items()
                if own is not None
            }
        return given | shared | {"methods": methods}

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        for key, known in (("export", self.exportable), ("label_comparison", self.frozen_psis)):
            name = getattr(self, key)
            if name is not None and name not in known:
                choices = ", ".join([*known, "null"])
                raise ValueError(
                    f"{key} names {name!r}, which is no learned method here. Use {choices}"
                )
        return self

    @property
    def exportable(self) -> list[str]:
        """The names of the methods whose encoders a run saves."""
        return [name for name, method in self.methods.items() if method.exportable]

    @property
    def frozen_psis(self) -> list[str]:
        """Those of `exportable` that are not fine-tuned, and so need no labels."""
        return [name for name in self.exportable if isinstance(self.methods[name].head, Head)]

    def with_only(self, methods: dict[str, Method]) -> Self:
        """The experiment that finds the curves of these methods, and nothing else."""
        nothing: Document = {"export": None, "label_comparison": None, "claims": {}}
        plain = Diagnostics(enabled=False)
        return self.model_copy(update={"methods": methods, "diagnostics": plain, **nothing})

    def with_snapshots(self) -> Self:
        """This experiment with a method for each curve: `score_at` adds "NAME at epoch 10"."""
        methods: dict[str, Method] = {}
        for name, method in self.methods.items():
            methods[name] = method
            methods |= {f"{name} at epoch {one.epoch}": one for one in method.snapshots()}
        return self.model_copy(update={"methods": methods})


class Study(Header):
    """A study on generated data, whose truth is known."""

    study: Annotated[Simulation | Topics, Field(discriminator="kind")]
    """Which study, and its settings."""
    claims: Annotated[dict[Name, StudyClaim], WITHOUT_NULLS] = Field(default_factory=dict)
    """Statements that the run tests, by name; `null` removes one, or all."""


Spec = Experiment | Study
