"""Runs across three hosts that share no folder, while one worker is cut off and the other killed.

With PRETEXTLAB_TEST_CUT_SECONDS=60, Dask keeps its own timeouts, and every case runs.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest
from hosts import REPOSITORY
from servers import is_let_into_dask
from three_hosts import HOME, commands_of_the_manual, three_hosts
from topic_texts import topic_texts

from pretextlab.endpoints.certificate import security, write_certificate

pytestmark = pytest.mark.slow
FULL = float(os.environ.get("PRETEXTLAB_TEST_CUT_SECONDS", "0"))
in_full = pytest.mark.skipif(not FULL, reason="takes minutes: set PRETEXTLAB_TEST_CUT_SECONDS=60")
# The least that Dask allows. By default it gives up a silent worker after 30 s.
IMPATIENT = {
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "11s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "11s",
}
SPEC = """
name: mine
source: {kind: table, path: texts.csv, label: topic, text: text}
methods:
  tfidf: {encoder: {kind: tfidf}}
  narrow: {encoder: {kind: svd, components: 4, of: {kind: tfidf}}}
  wide: {encoder: {kind: svd, components: 16, of: {kind: tfidf}}}
evaluation: {budgets: [10, 40], draws: 3}
"""
SWEEP = "{spec: mine.yaml, grid: {methods.wide.encoder.components: [8, 12, 16]}, seeds: [0, 1]}"
WATCH = 'eval "$(pretextlab env)"; prefect deployment run --watch --watch-interval 1'
UPLOAD = "python -c \"import fsspec; fsspec.filesystem('s3').put('texts.csv', 'lab/texts.csv')\""
FIT = ["--label", "topic", "--text", "text"]


def write_own_files(folder):
    texts, topics = topic_texts(600, topics=6, own_words=100)
    topics[::4] = topics[::-1][::4]  # or every method would score 100%
    pd.DataFrame({"text": texts, "topic": [f"t{n}" for n in topics]}).to_csv(
        folder / "texts.csv", index=False
    )
    (folder / "mine.yaml").write_text(SPEC)
    (folder / "widths.yaml").write_text(SWEEP)


def require_that_nothing_is_shared(machines):
    places = "~ /tmp /var/tmp /dev/shm"
    for machine in machines:
        machine.run(f"for place in {places}; do touch $place/mark-of-{machine.name}; done")
    for machine in machines:
        seen = machine.run(
            f"find /home /tmp /var/tmp /dev/shm -path {REPOSITORY} -prune -o "
            r"\( -name 'mark-of-*' -o -name texts.csv \) -printf '%f\n'"
        )
        data = ["texts.csv"] if machine.name == "driver" else []
        assert sorted(seen.split()) == [f"mark-of-{machine.name}"] * 4 + data
        assert not machine.run(f"find /usr /etc {REPOSITORY} -maxdepth 0 -writable")


def figures(summary):
    keys = ("curves", "differences", "gains", "diagnostics", "best", "estimate", "methods")
    return {key: summary[key] for key in keys if summary.get(key)}


@pytest.mark.parametrize(
    ("across", "alone"),
    [
        pytest.param(
            f"{WATCH} experiment/custom -p spec=$HOME/mine.yaml",
            ["run", "mine.yaml"],
            id="own_file",
        ),
        pytest.param(
            commands_of_the_manual("")[-1], ["run", "digits"], id="built_in", marks=in_full
        ),
        pytest.param(
            f"{WATCH} sweep/grid -p file=$HOME/widths.yaml",
            ["sweep", "widths.yaml"],
            id="sweep",
            marks=in_full,
        ),
        pytest.param(
            f"{UPLOAD}; pretextlab fit s3://lab/texts.csv {' '.join(FIT)}",
            ["fit", "texts.csv", *FIT],
            id="fit_from_s3",
            marks=in_full,
        ),
    ],
)
def test_three_hosts_give_the_figures_of_one_machine(lab, tmp_path, across, alone):
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    # These choose the kernels, and so the last digits.
    kernels = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
    variables = kernels | threads | ({} if FULL else IMPATIENT)
    with three_hosts(tmp_path, lab.home.with_name("empty"), **variables) as site:
        (one := tmp_path / "one").mkdir()
        for folder in (one, site.driver.home):
            write_own_files(folder)
        require_that_nothing_is_shared([site.driver, *site.workers])
        write_certificate(strangers := tmp_path / "stranger.pem")
        address = site.scheduler.scheduler.address
        assert address.startswith("tls://") and not is_let_into_dask(address, security(strangers))
        own_store = {"PRETEXTLAB_STORE": str(one / "store"), **threads}
        with ThreadPoolExecutor(1) as pool:
            on_one = partial(pool.submit, lab.run, *alone, "--json", cwd=one, **own_store)
            done = site.run_with_faults(across, FULL or 13, meanwhile=on_one).result()
    assert done.returncode == 0, done.stderr
    (summary,) = (site.driver.home / HOME / "runs").glob("*/summary.json")
    expected = figures(json.loads(done.stdout))
    assert expected and figures(json.loads(summary.read_text())) == expected
