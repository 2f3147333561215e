"""Does the advice rank masks as their full runs do? Spearman correlations, seed by seed.

python benchmarks/advice_ranking.py digits --seeds 5
python benchmarks/advice_ranking.py portraits --path portraits.zip --size 32
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measure import print_table
from scipy.stats import spearmanr

from pretextlab.advice.candidates import Menu, menu_for
from pretextlab.advice.ranking import advise
from pretextlab.evaluation.curves import learning_curves, probe_predictor
from pretextlab.evaluation.labels import select_labels
from pretextlab.learners.base import Pretext
from pretextlab.learners.registry import learn_psi
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.registry import read_source
from pretextlab.spec.evaluation import RidgeProbe
from pretextlab.spec.images import Box, Images
from pretextlab.spec.kernels import Rbf
from pretextlab.spec.parts import Digits
from pretextlab.views.registry import fit_view

LABELS = 200
DRAWS = 20
NO_MASKS = ("denoise", "color")


def full_run(dataset, spec, budgets, seed):
    """Test accuracy, or minus the test MAE, at each budget: the steps of `pretextlab run`."""
    labels = select_labels(dataset, LABEL, 100_000, seed)
    view = fit_view(spec, dataset, seed)
    psi = learn_psi(Rbf(), Pretext(dataset, view, seed, dataset.folder)).psi
    train = psi.embed(view, dataset.take("train", labels.train_rows))
    test = psi.embed(view, dataset.take("test", labels.test_rows))
    predict = probe_predictor(train, test, labels, RidgeProbe())
    scores = learning_curves(predict, labels, budgets, DRAWS, seed, threads=False)
    metric, sign = ("accuracy", 1) if labels.classes else ("mae", -1)
    return np.array([sign * np.mean(scores[metric][str(budget)]) for budget in budgets])


def bands():
    """Twelve masks that differ mostly in size: a quarter, half or three quarters from each side."""
    pretexts = {
        f"{edge}={at}": Box(**{edge: at})
        for edge in ("top", "bottom", "left", "right")
        for at in (0.25, 0.5, 0.75)
    }
    return Menu(pretexts, {}, ("rbf",), pretexts["top=0.5"])


def one_seed(source, menu, seed):
    with TemporaryDirectory() as folder:
        read_source(source, Path(folder), seed)
        dataset = Dataset(Path(folder))
        menu = menu or menu_for(dataset.info)
        advice = advise(dataset, menu, max_labels=LABELS, seed=seed)
        masks = [
            entry
            for entry in advice.ranked
            if entry.candidate.learner == "rbf"
            and entry.candidate.name in menu.pretexts.keys() - NO_MASKS
        ]
        budgets = [masks[0].gain.budget, LABELS]
        views = [menu.pretexts[entry.candidate.name] for entry in masks]
        full = np.array([full_run(dataset, view, budgets, seed) for view in views])
    gains = [entry.gain.value for entry in masks]
    terms = [entry.theory.bound_term for entry in masks]
    bounds = [-np.inf if term is None else -term for term in terms]
    correlations = [spearmanr(rank, scores)[0] for rank in (gains, bounds) for scores in full.T]
    return advice, len(masks), correlations, np.ptp(full[:, 0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["digits", "portraits"])
    parser.add_argument("--path", help="default: portraits/portraits.zip in PRETEXTLAB_TEST_DATA")
    parser.add_argument("--size", type=int, default=32)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--bands", action="store_true", help="masks of unlike sizes instead")
    options = parser.parse_args()
    menu = bands() if options.bands else None
    source = Digits()
    if options.data == "portraits":
        path = options.path or Path(os.environ["PRETEXTLAB_TEST_DATA"], "portraits/portraits.zip")
        source = Images(path=path, label="born", size=options.size, color="grey")

    def rows():
        found = []
        for seed in range(options.seeds):
            advice, count, correlations, spread = one_seed(source, menu, seed)
            found.append(correlations)
            best = advice.ranked[0]
            verdict = f"{advice.verdict}: {best.candidate.name}, {best.gain.value:+.3f}"
            yield [seed, count, *(f"{c:.2f}" for c in correlations), f"{spread:.3g}", verdict]
        yield ["mean", "", *(f"{c:.2f}" for c in np.mean(found, axis=0)), "", ""]

    at = [f"{what}, {labels}" for what in ("advice", "bound") for labels in ("budget", LABELS)]
    header = ["seed", "masks", *at, "range of the full runs", "verdict"]
    print_table(header, [])
    for row in rows():
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


if __name__ == "__main__":
    main()
