"""Fitting block by block, with blocks made small, against scikit-learn on all rows at once."""

import numpy as np
import pyarrow as pa
import pytest
from encoding import image_rows, images_of, number_rows, table_of
from rare_words import rare_word_texts, text_dataset
from servers import worker_processes
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from stepping import Stepper, mean_of
from table_files import noisy_classes, numeric_table, saved

from pretextlab.encoders.pretext.learners import kernel
from pretextlab.execution.cluster import DaskBackend
from pretextlab.parts.registry import resolve
from pretextlab.pipeline.steps.data import ingest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.fitting import fit_with_inputs
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.sources import blocks
from pretextlab.spec.loading import load_spec
from pretextlab.spec.recipes import recipes_for
from pretextlab.store.store import Store

pytestmark = pytest.mark.slow
RAW = {"kind": "columns", "numbers": "raw"}
TFIDF = {"kind": "tfidf", "prefix": None}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 300)
    monkeypatch.setattr(kernel, "MOST_LEFT_OUT_ROWS", 600)


class Fitter:
    def __init__(self, dataset):
        def build(draft):
            for path in list(dataset.folder.iterdir()):
                path.rename(draft.folder / path.name)
            return {}

        self.workspace, count = Workspace(Store(f"{dataset.folder}-store")), dataset.count("train")
        ref = self.workspace.store.make("dataset", {}, build)
        self.data = Data(ref, "rows", count, 0, False, "train", "test")
        self.rows = self.workspace.dataset(self.data).read("train")
        assert blocks.count_blocks(self.workspace.dataset(self.data)) > 2

    def fit(self, settings):
        return fit_with_inputs(Executor(self.workspace), self.data, resolve("encoder", settings), 0)

    def features(self, fitted):
        return self.workspace.restore(fitted)(self.rows)

    def arrays(self, fitted):
        return self.workspace.state(fitted.ref).arrays


def numbers(folder, values):
    return Fitter(table_of(folder, number_rows(values)))


def test_columns_are_scaled_by_all_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("pretextlab.encoders.scaling._SAMPLE_ROWS", 100)
    values = np.random.default_rng(0).normal([0, 1e9, 5, 0], [1, 3, 0, 1], (1000, 4))
    values[777, 3] = np.nan
    fitter = numbers(tmp_path, values)
    wanted = np.nan_to_num(StandardScaler().fit_transform(values))
    wanted = np.column_stack([wanted, np.isnan(values[:, 3])])
    np.testing.assert_allclose(fitter.features(fitter.fit({"kind": "columns"})), wanted, atol=1e-5)


@pytest.mark.parametrize(("widest", "error"), [(1024, 1e-3), (1, 0.02)], ids=["narrow", "wide"])
def test_svd_finds_the_principal_axes_of_all_rows(tmp_path, monkeypatch, widest, error):
    monkeypatch.setattr("pretextlab.encoders.svd.WIDEST_EXACT", widest)
    monkeypatch.setattr("pretextlab.encoders.svd.SAMPLE_ROWS", 200)
    values = 100 + np.random.default_rng(0).normal(size=(1500, 40)) * 0.75 ** np.arange(40)
    fitter = numbers(tmp_path, values)
    settings = {"kind": "svd", "of": RAW, "components": 4, "centre": True, "normalise": False}
    found = fitter.features(fitter.fit(settings | {"whiten": 0}))
    wanted = PCA(4, svd_solver="full").fit_transform(values)
    np.testing.assert_allclose(found, wanted, atol=error)


def test_the_kernel_learner_is_ridge_on_the_nystroem_features_of_all_rows(tmp_path):
    values = np.random.default_rng(0).normal(size=(1200, 6)).astype(np.float32)
    fitter, learner = numbers(tmp_path, values), {"kind": "rbf", "landmarks": 40, "alphas": [0.5]}
    views = {"kind": "features", "x1": RAW}
    fitted = fitter.fit({"kind": "pretext", "views": views, "learner": learner})
    arrays = fitter.arrays(fitted)
    gamma, landmarks = arrays["gamma"].item(), arrays["landmarks"].astype(float)
    root = np.linalg.cholesky(rbf_kernel(landmarks, gamma=gamma))
    features = np.linalg.solve(root, rbf_kernel(landmarks, values, gamma=gamma)).T
    wanted = Ridge(0.5).fit(features, values).predict(features)
    np.testing.assert_allclose(fitter.features(fitted), wanted, atol=1e-3)
    assert not fitted.warnings


def test_rows_that_the_nearest_learner_does_not_keep_add_their_targets(tmp_path):
    values = np.random.default_rng(0).normal(size=(1000, 3))
    learner = {"kind": "nearest", "metric": "euclidean", "max_rows": 40}
    fitter, views = numbers(tmp_path, values), {"kind": "features", "x1": RAW}
    arrays = fitter.arrays(fitter.fit({"kind": "pretext", "views": views, "learner": learner}))
    cells = np.square(values[:, None] - arrays["rows"]).sum(axis=2).argmin(axis=1)
    wanted = [values[cells == cell].mean(axis=0) for cell in range(40)]
    np.testing.assert_allclose(arrays["offsets"] + arrays["centre"], wanted, atol=1e-5)


@pytest.mark.parametrize("solver", ["sums", "partitions"])
def test_ridge_on_blocks_predicts_as_ridge_on_all_their_pairs(tmp_path, monkeypatch, solver):
    monkeypatch.setattr("pretextlab.ridge.solvers.auto.choose_for_partitions", lambda *_: solver)
    fitter = Fitter(text_dataset(tmp_path, text=rare_word_texts(1200)[0]))
    views = {"kind": "features", "x1": TFIDF, "x2": {"kind": "svd", "of": TFIDF, "components": 8}}
    pretext = {
        "views": views,
        "pairing": {"given": "neighbours"},
        "learner": {"kind": "ridge", "alphas": [1]},
    }
    fitted = fitter.fit({"kind": "pretext", **pretext})
    X1, X2 = fitter.workspace.restore(fitted.inputs[0]).split(fitter.rows)
    pairs = fitter.workspace.restore(fitted.fit_inputs[0])
    wanted = Ridge(1).fit(X1.toarray(), pairs.targets(X2)).predict(X1.toarray())
    error = np.linalg.norm(fitter.features(fitted) - wanted) / np.linalg.norm(wanted)
    assert error < (1e-5 if solver == "sums" else 0.01)

    left, right = pairs.indices()
    block_of = np.empty(1200, int)
    for number in range(4):
        block_of[blocks.rows_of_block(1200, 4, number, 0)] = number
    assert len(np.unique(left)) == 1200
    assert (block_of[left] == block_of[right]).all()


@pytest.mark.parametrize("inputs", ["texts", "wide images"])
def test_out_of_core_ridge_reopens_its_view_on_the_workers(tmp_path, monkeypatch, inputs):
    monkeypatch.setattr(blocks, "VALUES_PER_BLOCK", 5000 if inputs == "texts" else 200_000)
    if inputs == "texts":
        fitter = Fitter(text_dataset(tmp_path, text=rare_word_texts(700)[0]))
        targets = {"kind": "svd", "of": TFIDF, "components": 8}
        views, solver = {"kind": "features", "x1": TFIDF, "x2": targets}, "sums"
    else:
        images = np.random.default_rng(0).integers(256, size=(700, 32, 32, 1), dtype=np.uint8)
        fitter, solver = Fitter(images_of(tmp_path, images)), "blocked_dual"
        views = {"kind": "center", "size": 0.25}
    learners = ({"kind": "ridge", "alphas": [1], "out_of_core": on} for on in (True, False))
    found, wanted = (
        fitter.fit({"kind": "pretext", "views": views, "learner": learner}) for learner in learners
    )
    assert found.ref.facts["solver"] == solver
    np.testing.assert_allclose(fitter.features(found), fitter.features(wanted), atol=1e-3)


def test_dask_ml_agrees_with_scikit_learn(tmp_path):
    from pretextlab.encoders.dask_estimators import all_rows, k_means, principal_axes

    random = np.random.default_rng(0)
    values = random.normal(size=(1000, 5)) + 4 * random.normal(size=(3, 5))[np.arange(1000) % 3]
    fitter = numbers(tmp_path, values)
    training = fitter.workspace.training(fitter.data, [], 0, labels=False)
    with all_rows(training, lambda block: block.rows().to_pandas().to_numpy(), values) as X:
        (mean, variances, axes), centres = principal_axes(X), k_means(X, values[:3].copy())
    pca = PCA(svd_solver="full").fit(values)
    np.testing.assert_allclose(mean, pca.mean_)
    np.testing.assert_allclose(variances[::-1], pca.explained_variance_)
    np.testing.assert_allclose(np.abs(pca.components_ @ axes[:, ::-1]), np.eye(5), atol=1e-8)
    wanted = KMeans(3, init=values[:3], n_init=1).fit(values).cluster_centers_
    np.testing.assert_allclose(centres, wanted, atol=1e-6)


def test_the_patch_dictionary_tells_stripes_apart_and_learns_from_unsampled_images(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("pretextlab.encoders.small_images._FITTED_IMAGES", 50)
    random, upright = np.random.default_rng(0), np.arange(700) % 2 == 0
    stripes = np.broadcast_to(random.integers(200, size=(700, 1, 16, 1)), (700, 16, 16, 1))
    images = np.where(upright[:, None, None, None], stripes, stripes.transpose(0, 2, 1, 3))
    images = (images + random.integers(30, size=images.shape)).astype(np.uint8)
    means = []
    for last in (images[-1], images[-2]):
        fitter = Fitter(images_of(tmp_path, np.concatenate([images[:-1], [last]])))
        fitted = fitter.fit({"kind": "patches", "entries": 16, "components": 4})
        means.append(fitter.arrays(fitted)["mean"])
    assert not np.array_equal(*means)
    features = fitter.workspace.restore(fitted)(image_rows(images))
    probe = Ridge().fit(features[:100], upright[:100])
    assert np.mean((probe.predict(features[100:]) > 0.5) == upright[100:]) > 0.95


def spec_of(folder, rows, modality):
    methods = {name: recipe.method for name, recipe in recipes_for(modality).items()}
    source = {"kind": "table", "path": str(saved(folder, rows))}
    kept = {name: methods[name] for name in ("neighbours", list(methods)[2 - (modality != "text")])}
    evaluation = {"budgets": [9], "draws": 8}
    return load_spec({"name": "large", "source": source, "methods": kept, "evaluation": evaluation})


def test_the_default_psi_for_a_table_uses_every_row_and_is_near_that_of_the_whole(
    tmp_path, monkeypatch
):
    spec = spec_of(tmp_path, numeric_table(*noisy_classes(1600)), "table")
    summary = Stepper(spec, tmp_path / "store").summary
    assert not [text for text in summary["warnings"] if "was learned on" in text]
    assert summary["diagnostics"]
    monkeypatch.undo()
    # In so few rows a walk soon leaves its class, so the whole set gets graphs of the same size.
    settings = spec.model_dump(mode="json")
    for psi in settings["methods"]["neighbours"]["encoder"]["of"]:
        psi["pairing"]["partition_rows"] = 300
    whole = Stepper(load_spec(settings), tmp_path / "whole").summary
    assert mean_of(summary, "neighbours", 9) > mean_of(whole, "neighbours", 9) - 0.05


def test_the_default_psi_for_text_beats_tfidf_and_is_the_same_on_workers(tmp_path):
    def with_small_blocks():
        from pretextlab.sources import blocks

        blocks.BLOCK_ROWS = 300

    texts, labels = rare_word_texts(1600)
    spec = spec_of(tmp_path, [["text", "label"], *zip(texts, labels, strict=True)], "text")
    here = Stepper(spec, tmp_path / "store")
    assert mean_of(here.summary, "neighbours", 9) > mean_of(here.summary, "tfidf", 9) + 0.2
    with worker_processes(2) as client:
        client.run(with_small_blocks)
        workspace = Workspace(Store(str(tmp_path / "theirs")), DaskBackend(lambda: client))
        run = Executor(workspace)
        data = run.here(ingest, spec.source, spec.seed)
        there = fit_with_inputs(run, data, spec.methods["neighbours"].features, spec.seed)
    new = pa.table({"text": rare_word_texts(50, seed=9)[0]})
    found, wanted = (
        workspace.restore(there)(new),
        here.workspace.restore(here.outcomes["neighbours"].encoder)(new),
    )
    # Directions of nearly equal spread may turn, which no head sees.
    np.testing.assert_allclose(found @ found.T, wanted @ wanted.T, atol=0.02)
