"""Advice on small files, with a quick pilot."""

from dataclasses import replace

import numpy as np

from pretextlab.pipeline.advice.candidates import pilot_methods
from pretextlab.pipeline.advice.ranking import rank
from pretextlab.pipeline.advice.reading import main_metric, read_own
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.user_source import source_for
from pretextlab.store.store import Store


def read(path, *settings):
    """The executor, the source and the data. The store lies beside the file."""
    run = Executor(Workspace(Store(str(path.parent / "store"))))
    return run, *read_own(run, source_for(path, None, (), settings), 0)


def quick_methods(dataset):
    """Without the forests, which take most of a pilot's time."""
    methods = pilot_methods(dataset.info, main_metric(dataset), rows=dataset.count("train"))
    kept = {
        name: keys
        for name, keys in methods.baselines.items()
        if keys.get("head", {}).get("kind") != "forest"
    }
    return replace(methods, baselines=kept)


def ranking_of(path, *settings, **options):
    run, _, data = read(path, *settings)
    options = {"max_labels": 300, "budget": 15} | options
    return rank(run, data, quick_methods(run.workspace.dataset(data)), **options)


def topical_texts(count, labelled=200, names=("[red]", "{b}: #")):
    """Label and text. Each topic has many words, so a few labels see few of them."""
    random = np.random.default_rng(0)
    for row in range(count):
        topic = row % len(names)
        own = (f"w{word + 300 * topic}" for word in random.integers(300, size=4))
        common = (f"c{word}" for word in random.integers(300, size=4))
        yield names[topic] if row < labelled else "", " ".join([*own, *common])
