"""SimCLR here and in lightly: images a CPU second, and with --score the accuracy of both.

    python benchmarks/lightly_speed.py FILE --peer-python PYTHON [--backbones NAME ...] [--score]

FILE is a Parquet file of small square images, with the columns `image`, `label` and `split`. PYTHON
is that of an environment with lightly and timm. Both sides have the same backbone, batch, optimizer
and settings of the augmentation, and are each one process of one thread, in float32. They take
turns, epoch by epoch, so that a drift of the machine's speed meets both. The first epoch is not
timed. An image counts once for its two views.
"""

import argparse
import io
import json
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from measure import hardware, print_table
from PIL import Image
from threadpoolctl import threadpool_limits
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from pretextlab import progress
from pretextlab.encoders.joint_embedding.encoder import MONITORED_ROWS
from pretextlab.encoders.joint_embedding.inputs import NetworkInputs
from pretextlab.encoders.joint_embedding.networks import build_backbone, method_builder
from pretextlab.encoders.joint_embedding.settings import JointSettings
from pretextlab.evaluation.draws import Draws
from pretextlab.heads.base import Examples
from pretextlab.heads.ridge import RidgeHead
from pretextlab.nn.batches import InMemory
from pretextlab.nn.inference import apply, restored
from pretextlab.nn.monitor import Monitor
from pretextlab.nn.trainable import RandomNumbers
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.nn.training import Job, train

CPU = torch.device("cpu")
# The steps of an epoch that is only timed.
STEPS = {"convnet": 10, "resnet18": 1, "vit": 4}
LABELS_PER_CLASS, DRAWS = (5, 20, 100), 20


def read(path, seed):
    """The pixels (n, h, w, 3) and class codes (n,) of the shuffled training rows and test rows."""
    rows = pd.read_parquet(path).sample(frac=1, random_state=seed)
    pixels = np.stack([Image.open(io.BytesIO(each)).convert("RGB") for each in rows["image"]])
    codes, is_test = pd.factorize(rows["label"], sort=True)[0], (rows["split"] == "test").to_numpy()
    return (pixels[~is_test], codes[~is_test]), (pixels[is_test], codes[is_test])


def matrix_rate(size=1024, repeats=5):
    """Floating-point operations a CPU second, in large matrix products."""
    matrix, product = torch.randn(size, size), torch.zeros(size, size)
    start = time.process_time()
    for _ in range(repeats):
        torch.mm(matrix, matrix, out=product)
    return 2 * size**3 * repeats / (time.process_time() - start)


def views_of(model, batch):
    return model.prepare((torch.tensor(batch),), RandomNumbers(0, CPU))


def operations(build, batch):
    """Of an image's forward and backward pass: as they are done, and with direct convolutions."""
    counts = []
    for device in ("cpu", "meta"):
        model = build()
        views = [view.to(device) for view in views_of(model, batch)]
        with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
            model.to(device)(*views)["loss"].backward()
        counts.append(counter.get_total_flops() / len(batch))
    return counts


def train_in_turns(job, peer_python, folder):
    """Our weights, and for each epoch our CPU seconds, the peer's, and the rate of products."""
    command = [peer_python, Path(__file__).with_name("lightly_peer.py"), folder]
    epochs, start = [], time.process_time()

    def after_our_epoch(event):
        nonlocal start
        if isinstance(event, progress.Losses):
            ours = time.process_time() - start
            rate = matrix_rate()
            print(file=peer.stdin, flush=True)
            if not (theirs := peer.stdout.readline()):
                raise SystemExit(f"The peer failed. Does {peer_python} have lightly and timm?")
            epochs.append((ours, float(theirs), rate))
            start = time.process_time()

    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
        progress.listening(after_our_epoch),
    ):
        return train(job), epochs


def compare(spec, pixels, steps, peer_python, seed):
    """The cells of a row of the table, our backbone's weights, and the peer's in the same order."""
    images, optimizer = pixels[: steps * spec.batch_size], spec.optimizer
    # An epoch's report takes the share of the time that it has on all the images.
    monitor = Monitor(images[: max(MONITORED_ROWS * len(images) // len(pixels), 2)])
    build = method_builder(spec, NetworkInputs("images", pixels.shape[1:]), images[:8], monitor)
    schedule = spec.epochs, spec.batch_size, optimizer.learning_rate, optimizer.weight_decay
    settings, total = TrainingSettings(*schedule, seed, "cpu", "float32"), spec.epochs * steps
    shared = spec.model_dump(mode="json") | {
        "seed": seed,
        "side": views_of(build(), images[:2])[0].shape[-1],
        "rate_shares": [optimizer.rate_share(step, total) for step in range(total + 1)],
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "images.npy", images)
        (folder / "settings.json").write_text(json.dumps(shared))
        job = Job(build, InMemory((images,)), settings, checkpoint=folder / "checkpoint")
        weights, epochs = train_in_turns(job, peer_python, folder)
        with np.load(folder / "backbone.npz") as stored:
            peer_weights = list(stored.values())
    ours, theirs, rate = map(statistics.median, zip(*epochs[1:], strict=True))
    ratios = [peer / own for own, peer, _ in epochs[1:]]
    done, direct = (len(images) * n / ours for n in operations(build, images[: spec.batch_size]))
    cells = [
        f"`{spec.backbone.kind}`",
        f"{len(images) / theirs:.0f}",
        f"{len(images) / ours:.0f}",
        f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})",
        f"{rate / 1e9:.0f}",
        f"{done / rate:.0%}",
        f"{direct / rate:.0%}",
    ]
    return cells, weights, peer_weights


def accuracies(spec, weights, training, test, seed):
    """(budgets, draws): the test accuracy of ridge on a backbone's features, in percent."""
    inputs = NetworkInputs("images", training[0].shape[1:])
    network = restored(partial(build_backbone, spec, inputs), weights, CPU)
    features, tested = (apply(network.features, pixels, CPU) for pixels, _ in (training, test))
    head, labels = RidgeHead(), training[1]
    draws = Draws(labels, labels.max() + 1, DRAWS, seed)

    def accuracy(rows):
        state = head.fit(Examples(features[rows], labels[rows], draws.n_classes, seed=seed))
        return 100 * np.mean(head.predict(state, tested).argmax(axis=1) == test[1])

    budgets = draws.budgets(LABELS_PER_CLASS, per_class=True)
    return np.array([[accuracy(split.train) for (split,) in draws.of(one)] for one in budgets])


def print_scores(spec, weights, peer_weights, *data):
    ours = accuracies(spec, weights, *data)
    theirs = accuracies(spec, dict(zip(weights, peer_weights, strict=True)), *data)
    rows = [
        [labels, f"{peer.mean():.1f}", f"{own.mean():.1f}", f"{(own - peer).mean():+.1f}"]
        for labels, own, peer in zip(LABELS_PER_CLASS, ours, theirs, strict=False)
    ]
    print_table(["Labels a class", "lightly", "pretextlab", "Difference"], rows)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--backbones", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--epochs", type=int, default=6, help="at least 2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--score", action="store_true", help="of convnet, trained on all images")
    arguments = parser.parse_args()
    if arguments.epochs < 2:
        parser.error("the first epoch is not timed, so --epochs must be at least 2")
    return arguments


def main():
    arguments = parse_arguments()
    torch.set_num_threads(1)
    threadpool_limits(1)
    seed, rows = arguments.seed, []
    training, test = read(arguments.file, seed)
    pixels = training[0]
    print(f"{hardware()}, torch {torch.__version__}")
    for backbone in ["convnet"] if arguments.score else arguments.backbones:
        spec = JointSettings(objective="simclr", backbone=backbone, epochs=arguments.epochs)
        most = len(pixels) // spec.batch_size
        steps = most if arguments.score else min(STEPS[backbone], most)
        cells, *weights = compare(spec, pixels, steps, arguments.peer_python, seed)
        rows.append(cells)
    rates = ["Matrix products, GFLOP/s", "Share used", "Counted as direct convolutions"]
    print_table(["Backbone", "lightly", "pretextlab", "Ratio", *rates], rows)
    if arguments.score:
        print_scores(spec, *weights, training, test, seed)


if __name__ == "__main__":
    main()
