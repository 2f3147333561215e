"""Does the advice rank masks as their full runs do? Spearman correlations, seed by seed.

python benchmarks/advice_ranking.py digits --seeds 5
python benchmarks/advice_ranking.py portraits --path portraits.zip --size 32
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import print_table
from scipy.stats import spearmanr

import pretextlab
from pretextlab.pipeline.advice.candidates import WHOLE, keys_of, pilot_methods
from pretextlab.pipeline.advice.masks import Masks
from pretextlab.pipeline.advice.ranking import rank
from pretextlab.pipeline.advice.reading import main_metric
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.sources.images.source import Images
from pretextlab.spec.loading import load_spec

LABELS = 200
DRAWS = 20
NO_MASKS = ("denoise", "color")


def full_runs(source, candidates, metric, budgets, seed):
    """(candidates, budgets): the test scores, signed so that higher is better."""
    spec = {
        "source": keys_of(source),
        "methods": {candidate.name: candidate.keys for candidate in candidates},
        "evaluation": {"budgets": budgets, "draws": DRAWS},
        "diagnostics": {"enabled": False},
    }
    curves = pretextlab.run(spec, seed=seed).curves.set_index(["metric", "features", "n_labels"])
    means = curves["mean"][metric.name]
    return metric.direction * np.array([means[one.name][budgets] for one in candidates])


def one_seed(source, seed):
    with open_workspace() as workspace:
        run = Executor(workspace)
        data = run(ingest, source, seed)
        methods = pilot_methods(workspace.dataset(data).info, main_metric(workspace.dataset(data)))
        views = {name: view for name, view in methods.masks.views.items() if name not in NO_MASKS}
        only_whole = {WHOLE: methods.baselines[WHOLE]}
        methods = replace(
            methods, baselines=only_whole, recipes=[], masks=Masks(views, {}, ("rbf",))
        )
        masks = rank(run, data, methods, max_labels=LABELS, seed=seed).ranked
    budgets = [masks[0].gain.budget, LABELS]
    full = full_runs(source, [entry.candidate for entry in masks], methods.metric, budgets, seed)
    gains = [entry.gain.value for entry in masks]
    terms = [entry.bound_terms.bound_term for entry in masks]
    bounds = [-np.inf if term is None else -term for term in terms]
    correlations = [spearmanr(order, scores)[0] for order in (gains, bounds) for scores in full.T]
    return len(masks), correlations, np.ptp(full[:, 0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["digits", "portraits"])
    parser.add_argument("--path", help="default: portraits/portraits.zip in PRETEXTLAB_TEST_DATA")
    parser.add_argument("--size", type=int, default=32)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    source = load_spec("digits").source
    if options.data == "portraits":
        path = options.path or Path(os.environ["PRETEXTLAB_TEST_DATA"], "portraits/portraits.zip")
        source = Images(path=str(path), label="born", size=options.size, color="grey")

    def rows():
        found = []
        for seed in range(options.seeds):
            count, correlations, spread = one_seed(source, seed)
            found.append(correlations)
            yield [seed, count, *(f"{c:.2f}" for c in correlations), f"{spread:.3g}"]
        yield ["mean", "", *(f"{c:.2f}" for c in np.mean(found, axis=0)), ""]

    at = [f"{what}, {labels}" for what in ("advice", "bound") for labels in ("budget", LABELS)]
    header = ["seed", "masks", *at, "range of the full runs"]
    print_table(header, [])
    for row in rows():
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


if __name__ == "__main__":
    main()
