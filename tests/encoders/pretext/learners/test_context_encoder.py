import shutil
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client, LocalCluster
from image_sets import image_dataset, shaded_images

from pretextlab import progress
from pretextlab.encoders.networks.data import parquet_parts
from pretextlab.encoders.pretext.learners.base import PretextTask
from pretextlab.encoders.pretext.learners.context_encoder import ContextEncoder
from pretextlab.encoders.pretext.views.image import Center, Denoise, RandomBlocks, fit_image_view
from pretextlab.errors import InputError
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.connection import connect
from pretextlab.execution.local import LocalBackend
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.loading import load_spec
from pretextlab.store.state import State

SPEC = ContextEncoder(bottleneck=16, epochs=6, batch_size=16, device="cpu")


@pytest.fixture
def pretext(tmp_path):
    dataset = image_dataset(tmp_path / "data", shaded_images(140)[0], test=20)
    return PretextTask(dataset, fit_image_view(Center(), dataset, 0), 0, tmp_path / "checkpoints")


@pytest.mark.parametrize("view", [Center(), RandomBlocks(), Denoise()])
def test_the_decoder_learns_x2_and_the_untrained_control_does_not(pretext, view):
    pretext = replace(pretext, view=fit_image_view(view, pretext.dataset, 0))
    rows = pretext.dataset.read("test")
    x2 = pretext.view.split(rows)[1]
    spread = x2.var(axis=0).sum()
    learned = SPEC.fit(pretext)
    predicted = SPEC.model_copy(update={"output": "decoder"}).restore(learned, pretext.view)(rows)
    assert np.square(predicted - x2).sum(axis=1).mean() < 0.3 * spread
    assert learned.facts["pretext_loss"] < 0.3 * spread
    untrained = SPEC.model_copy(update={"epochs": 0}).fit(pretext)
    assert untrained.facts["pretext_loss"] > 0.5 * spread


def test_a_stored_psi_embeds_as_before_in_any_batch(pretext, tmp_path):
    state = SPEC.model_copy(update={"epochs": 1}).fit(pretext)
    state.save(tmp_path / "psi")
    loaded = SPEC.restore(State.load(tmp_path / "psi"), pretext.view)
    rows = pretext.dataset.read("test")
    codes = SPEC.restore(state, pretext.view)(rows)
    assert (codes.shape, codes.dtype) == ((20, 16), np.float32)
    np.testing.assert_allclose(loaded(rows.slice(3, 1)), codes[3:4], atol=1e-5)
    assert loaded(rows.slice(0, 0)).shape == (0, 16)


def test_pairs_and_other_data_are_refused(pretext):
    with pytest.raises(InputError, match="trains on whole rows"):
        load_spec("yearbook-small", overrides=["pairing.given=label"])
    with pytest.raises(InputError, match="images only"):
        SPEC.fit(replace(pretext, view=object()))


def test_a_worker_without_the_drivers_disk_reads_from_the_stores_address(pretext, tmp_path):
    expected = next(pretext.dataset.batches("train"))
    shutil.copytree(pretext.dataset.folder, tmp_path / "shared")
    parts = parquet_parts(Dataset(pretext.dataset.folder, (tmp_path / "shared").as_uri()), "train")
    shutil.rmtree(pretext.dataset.folder)
    assert parts[0].read(["pixels"]).equals(expected)


@pytest.mark.slow
def test_training_goes_to_the_worker_with_a_gpu_resource_and_reports_back(pretext):
    spec, events = SPEC.model_copy(update={"epochs": 2, "precision": "float32"}), []
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with connect(None) as client:
        here = spec.fit(replace(pretext, backend=LocalBackend(lambda: client)))
        assert not client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1]
    with (
        LocalCluster(n_workers=1, resources={"GPU": 1}, **quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
        progress.listening(events.append),
    ):
        there = spec.fit(replace(pretext, backend=DaskBackend(lambda: client)))
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] == 1
    assert [each.step for each in events if isinstance(each, progress.Losses)] == [1, 2]
    assert isinstance(events[-1], progress.Picture)
    assert there.facts["pretext_loss"] == pytest.approx(here.facts["pretext_loss"], rel=0.02)
