"""An experiment's steps without Prefect, and a small generated treebank to run them on."""

import numpy as np

from pretextlab.execution.local import LocalBackend
from pretextlab.pipeline.experiment.methods import run_methods
from pretextlab.pipeline.experiment.publishing import publish_experiment
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import Stored
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.writer import RunWriter
from pretextlab.store.store import Store

SMALL = ["pairing.pairs=5000", "evaluation.budgets=[10, 40]", "evaluation.draws=3"]
SMALL += ["methods.psi_neighbours=null"]
SMALL_OPTIONS = [word for setting in SMALL for word in ("--set", setting)]


class Stepper:
    """Runs the pipeline in this process, and notes the steps that were computed."""

    def __init__(self, spec, store, client=None):
        self.spec, self.workspace = spec, Workspace(Store(str(store)), LocalBackend(client))
        self.computed = set()
        self.run = Executor(self.workspace, self.noting)
        self.data = self.run(ingest, spec.source, spec.seed)
        self.found = run_methods(self.run, spec, self.data)
        self.outcomes, self.summary = self.found.outcomes, self.found.summary.as_json()

    def noting(self, call):
        result = call.work()
        if isinstance(result, Stored) and result.ref.computed:
            self.computed.add(call.title)
        return result

    def publish(self, folder):
        writer = RunWriter(self.run, self.spec.name)
        writer.identity["folder"] = str(folder)
        return publish_experiment(self.run, writer, self.spec, self.data, self.found).as_json()

    def features(self, method, split):
        return self.workspace.state(self.outcomes[method].features.ref).arrays[split]

    def rows(self, split):
        return self.workspace.dataset(self.data).read(split)


def mean_of(summary, features, n_labels, metric="accuracy"):
    wanted = (features, n_labels, metric)
    (found,) = [
        row["mean"]
        for row in summary["curves"]
        if (row["features"], row["n_labels"], row["metric"]) == wanted
    ]
    return found


def rated_sentences(count, seed):
    """Words lean towards a rating, and are otherwise independent."""
    random = np.random.default_rng(seed)
    for rating in np.arange(count) % 5:
        leaning = [f"{'bad' if rating < 2 else 'good'}{n}" for n in random.integers(30, size=3)]
        yield rating, [*leaning, *(f"word{n}" for n in random.integers(100, size=5))]


def write_treebank(folder, train=300, test=100):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (split, count) in enumerate({"train": train, "test": test}.items()):
        trees = [
            f"({rating} {' '.join(f'(2 {word})' for word in words)})\n"
            for rating, words in rated_sentences(count, seed)
        ]
        (folder / f"{split}.txt").write_text("".join(trees))
    return folder
