"""How often does the 95% interval of a fit's estimate cover its score on new rows?

python benchmarks/estimate_coverage.py [--sets 200] [--first 0] [--out FILE.csv]

Each set is generated: 2 to 4 skewed classes, from no signal to a strong one, and 60 to 300 distinct
labelled rows. In half of the sets they come in groups, which share an offset and mostly a class.
In two thirds, labelled rows stand up to five times. The true score is on 5,000 rows of new groups.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pretextlab.evaluation.metrics import METRICS
from pretextlab.model.decision import FOR_DECISIONS
from pretextlab.pipeline.fit.fitting import fit_model
from pretextlab.pipeline.fit.request import Request, prepare
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.sources.new_data import rows_of_objects

WIDTH, UNLABELLED, NEW = 8, 400, 5000


class Population:
    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        classes = random.integers(2, 5)
        shares = np.geomspace(1, random.uniform(0.1, 0.6), classes)
        self.shares = shares / shares.sum()
        self.centres = random.choice([0, 0.3, 0.6, 1]) * random.normal(size=(classes, WIDTH))
        self.group_size, self.most_copies = random.choice([1, 4]), random.choice([1, 3, 5])
        self.labels = random.choice([60, 120, 300])

    def rows(self, count):
        random, groups = self.random, np.arange(count) // self.group_size
        own, shared = random.choice(len(self.shares), (2, count), p=self.shares)
        labels = np.where(random.random(count) < 0.8, shared[groups], own)
        noise = random.normal(size=(2, count, WIDTH))
        values = self.centres[labels] + 0.8 * noise[0][groups] + 0.6 * noise[1]
        rows = pd.DataFrame(values.round(3)).add_prefix("x")
        return rows.assign(label=[f"class {code}" for code in labels], site=groups)

    def training_rows(self):
        rows = self.rows(self.labels + UNLABELLED)
        rows.loc[self.labels :, "label"] = None
        copies = self.random.integers(1, self.most_copies + 1, len(rows))
        rows = rows.loc[rows.index.repeat(np.where(rows["label"].isna(), 1, copies))]
        return rows if self.group_size > 1 else rows.drop(columns="site")


def trials(seed, folder):
    population = Population(seed)
    population.training_rows().to_csv(path := folder / "rows.csv", index=False)
    new, settings = population.rows(NEW), ["group=site"] if population.group_size > 1 else []
    with open_workspace() as workspace:
        run = Executor(workspace)
        prepared = prepare(run, Request.of_files(str(path), "label", (), (), settings, None, 0))
        fits = [fit_model(run, prepared.data, prepared.candidates, 0, one) for one in FOR_DECISIONS]
    model = fits[0].predictor
    probabilities = model.outputs(rows_of_objects(new, model.info))
    truth, names = pd.factorize(new["label"], sort=True)
    for fit in fits:
        codes = names.get_indexer(model.classes)[fit.predictor.decide(probabilities)]
        true = METRICS[fit.estimate.metric].score(truth, np.eye(len(names))[codes])
        low, high = fit.estimate.interval
        yield {
            "metric": fit.estimate.metric,
            "labels": population.labels,
            "groups": population.group_size > 1,
            "covered": low <= true <= high,
            "width": high - low,
            "error": fit.estimate.value - true,
        }


def report(found):
    """The narrowest interval of one width that would hold 95% of the errors stands beside ours."""
    for keys in (["metric"], ["metric", "labels"], ["metric", "groups"]):
        table = found.groupby(keys).agg(
            covered=("covered", "mean"),
            width=("width", "mean"),
            needed=("error", lambda errors: 2 * errors.abs().quantile(0.95)),
            deviation=("error", "std"),
            bias=("error", "mean"),
        )
        print((100 * table).to_string(float_format="%.1f"), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first set")
    parser.add_argument("--out", type=Path, help="every fit, as CSV")
    given, found = parser.parse_args(), []
    for seed in range(given.first, given.first + given.sets):
        with tempfile.TemporaryDirectory() as home:
            os.environ["PRETEXTLAB_HOME"] = home
            found += trials(seed, Path(home))
    if given.out:
        pd.DataFrame(found).to_csv(given.out, index=False)
    report(pd.DataFrame(found))


if __name__ == "__main__":
    main()
