"""From what a user asks for to a source and the methods to weigh on it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pretextlab.encoders.pretrained.files import find_frozen_model
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.model.decision import metric_to_maximise
from pretextlab.parts import code
from pretextlab.parts.overlay import Document, mapping_at, nested, overlay
from pretextlab.pipeline.fit.fitting import Candidate
from pretextlab.pipeline.steps.data import look_at
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.user_source import (
    OwnSource,
    name_of,
    read_all_kinds,
    source_arguments,
    source_for,
)
from pretextlab.sources.class_names import Described, read_classes, spelt_as_labels
from pretextlab.sources.classes import classes_in, task_of
from pretextlab.sources.dataset import LABEL, Dataset, DatasetInfo
from pretextlab.sources.images.source import Images
from pretextlab.spec.experiment import Experiment
from pretextlab.spec.loading import load_spec, parse_setting, setting_option
from pretextlab.spec.named_recipes import with_class_names
from pretextlab.spec.recipes import evenly, for_a_fit, image_side, recipes_for
from pretextlab.store.copies import Copies
from pretextlab.store.store import Store
from pretextlab.urls import absolute

# The prior weight of a method that the user adds. Those of the usual ones sum to 1.
ADDED_PRIOR = 0.5


@dataclass(frozen=True)
class Request:
    """What a user asks of `fit` or `suggest`."""

    source: OwnSource
    encoder: str | None = None
    """The name of a pretrained model."""
    seed: int = 0
    overrides: Sequence[str] = ()
    """KEY=VALUE, for `name` and `methods`."""
    metric: str | None = None
    """The metric that decisions among classes maximise."""
    classes: Described | None = None
    """All classes, by name. With them no label is needed."""
    classes_file: str | None = None
    """The absolute path or the URL of the file that names them."""

    def __post_init__(self) -> None:
        metric_to_maximise(self.metric, "classes")  # A wrong name is refused before the work.

    @classmethod
    def of_files(
        cls,
        path: str,
        label: str | None,
        text: Sequence[str],
        labels: Sequence[str],
        settings: Sequence[str],
        encoder: str | None,
        seed: int,
        metric: str | None = None,
        classes_file: str | None = None,
    ) -> "Request":
        """Build the request from the options of the command line or of a deployment.

        `labels` are files of labels. `settings` are KEY=VALUE, and belong to the source unless
        their key starts with `name` or `methods`. `code=FOLDER` names a folder with modules of
        the user's, or that of a run which has kept them.
        """
        folders = [one for one in settings if re.match(r"\s*code\s*=", one)]
        code.search_in(absolute(str(parse_setting(one)[1])) for one in folders)
        settings = [one for one in settings if one not in folders]
        of_spec = [one for one in settings if re.match(r"\s*(name|methods)\b", one)]
        listed = [f"labels={json.dumps(list(labels))}"] if labels else []
        own = [*listed, *(one for one in settings if one not in of_spec)]
        classes = None
        if classes_file:
            with Copies(Store()) as copies:
                classes = read_classes(copies.path(absolute(classes_file)), classes_file)
        return cls(
            with_defaults(source_for(path, label, text, own, encoder), encoder),
            encoder,
            seed,
            of_spec,
            metric,
            classes,
            classes_file and absolute(classes_file),
        )

    def arguments(self, spec: Experiment, run_folder: str) -> list[str]:
        """Those of `fit` that ask for the same again, from any folder. `spec` is `prepare`'s."""
        words = source_arguments(self.source, self.encoder, self.seed)
        words += ["--metric", self.metric] if self.metric else []
        words += ["--classes", self.classes_file] if self.classes_file else []
        changes: Document = {}
        for key, value in map(parse_setting, self.overrides):
            changes = overlay(changes, nested(key, value))
        if "name" in changes:
            words += setting_option("name", spec.name)
        if changed := mapping_at(changes, "methods"):
            # As they were resolved, with absolute paths. A method that was removed is null.
            resolved = spec.model_dump(mode="json")["methods"]
            words += setting_option("methods", {name: resolved.get(name) for name in changed})
            if code.own_code():
                words += setting_option("code", run_folder)
        return words


@dataclass(frozen=True)
class Prepared:
    """The data of a request, and the methods to try on it, also as a spec."""

    data: Data
    spec: Experiment
    candidates: Mapping[str, Candidate]


def with_defaults(source: OwnSource, encoder: str | None) -> OwnSource:
    """Return `source` with a fit's defaults: no test rows are drawn, and images suit `encoder`."""
    defaults: dict[str, float] = {"test_fraction": 0.0}
    if isinstance(source, Images):
        defaults["size"] = image_side(encoder)
    unset = {key: value for key, value in defaults.items() if key not in source.model_fields_set}
    return source.model_copy(update=unset)


def prepare(run: Executor, request: Request) -> Prepared:
    """Read the request's data, and choose the methods that suit it."""
    if request.classes:  # The names tell a slip from a rare class.
        unchecked = request.source.model_copy(update={"check_spelling": False})
        request = replace(request, source=unchecked)
    source, data = read_all_kinds(run, request.source, request.seed)
    info, task = look_at(run.workspace, data, _info_and_task)
    if request.classes and task != "classes":
        if source.task or task == "tags":
            raise InputError(
                f"Class names are for labels that are classes, and those of {data.title} are "
                f"{task}. Leave the names out."
            )
        return prepare(run, replace(request, source=source.model_copy(update={"task": "classes"})))
    modality = info.modality
    if request.encoder and modality not in ("text", "mixed", "image"):
        raise InputError(f"{data.title} holds neither text nor images. Leave out the encoder.")
    if request.encoder:  # A wrong name is refused before any other encoder is fitted.
        find_frozen_model(request.encoder)
    usual = recipes_for(
        modality,
        request.encoder,
        task=task,
        rows=data.train,
        kinds=info.inputs.values(),
    )
    usual = for_a_fit(usual, task=task)
    if request.classes:
        labelled = look_at(run.workspace, data, classes_in)
        classes = spelt_as_labels(request.classes, labelled, data.title)
        usual = with_class_names(usual, classes, info, request.encoder, data.train)
    document = {
        "name": name_of(request.source),
        "source": source,
        "methods": {name: evenly(recipe, task).method for name, recipe in usual.items()},
    }
    spec = load_spec(document, seed=request.seed, overrides=request.overrides)
    assert isinstance(spec, Experiment)
    priors = {name: recipe.weight for name, recipe in usual.items()}
    candidates = {
        name: Candidate(method, priors.get(name, ADDED_PRIOR))
        for name, method in spec.methods.items()
    }
    return Prepared(data, spec, candidates)


def _info_and_task(dataset: Dataset) -> tuple[DatasetInfo, Task]:
    stored = dataset.schema
    return dataset.info, task_of(stored.field(LABEL).type) if LABEL in stored.names else "classes"
