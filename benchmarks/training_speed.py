"""Images per second of the training loop, against a plain eager float32 DataLoader loop.

    python benchmarks/training_speed.py [--size small|reference] [--steps N] [--compile]

It needs torch, NumPy, SciPy and Pillow only: on a GPU host, run it with PYTHONPATH=src.
Both loops train the same context encoder on the same generated images, in turns, with L2 loss
and no augmentation. The first epoch of each turn warms up and is not timed.
"""

import argparse
import platform
import statistics
import time
from functools import partial

import numpy as np
import torch
from torch.utils.data import DataLoader

from pretextlab import progress
from pretextlab.encoders.batches import InMemory
from pretextlab.encoders.context_encoder import SIZES, ContextEncoderNet
from pretextlab.encoders.devices import choose_device, choose_precision
from pretextlab.encoders.inpainting import Inpainting
from pretextlab.encoders.trainer import Settings
from pretextlab.encoders.training import Job, train
from pretextlab.views.masks import make_mask

SHAPES = {"small": (64, 64, 1), "reference": (128, 128, 3)}
BATCH, RATE = 64, 0.002


def plain_loop(images, mask, architecture, device):
    """Seconds for the second epoch. The images are converted beforehand, which favours it."""
    model = ContextEncoderNet(mask, architecture).to(device)
    optimizer = torch.optim.Adam(model.parameters(), RATE, betas=(0.5, 0.999))
    floats = (torch.tensor(images).permute(0, 3, 1, 2) / 127.5 - 1).contiguous()
    loader = DataLoader(floats, BATCH, shuffle=True, pin_memory=device.type == "cuda")
    rows, columns = mask.target_box()
    for _ in range(2):
        start = time.perf_counter()
        for batch in loader:
            whole = batch.to(device)
            rim = whole.clone()
            rim[:, :, rows, columns] = 0
            loss = torch.nn.functional.mse_loss(model(rim), whole[:, :, rows, columns])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()
    return time.perf_counter() - start


def our_loop(images, mask, architecture, device, **options):
    """Seconds for the second epoch. Its end is reported once the device has finished."""
    ends = []
    settings = Settings(2, BATCH, RATE, device=str(device), **options)
    job = Job(partial(Inpainting, mask, architecture), InMemory((images,)), settings)
    with progress.listening(
        lambda e: isinstance(e, progress.Losses) and ends.append(time.perf_counter())
    ):
        train(job)
    torch.backends.cudnn.benchmark = False  # As the plain loop would find it.
    return ends[1] - ends[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--size", choices=SIZES, help="default: reference on a GPU, small on a CPU")
    parser.add_argument("--steps", type=int, help="in an epoch; default: 200 on a GPU, 20 on a CPU")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    arguments = parser.parse_args()

    device = choose_device(arguments.device)
    on_cpu = device.type == "cpu"
    size = arguments.size or ("small" if on_cpu else "reference")
    count = BATCH * (arguments.steps or (20 if on_cpu else 200))
    images = np.random.default_rng(0).integers(0, 256, (count, *SHAPES[size]), dtype=np.uint8)
    problem = images, make_mask("center", SHAPES[size], size=0.5), SIZES[size], device

    loops = {"plain float32": plain_loop, "ours, float32": partial(our_loop, precision="float32")}
    if (precision := choose_precision("auto", device)) != torch.float32:
        loops[f"ours, {str(precision).removeprefix('torch.')} (default)"] = our_loop
    if arguments.compile:
        loops["ours, compiled"] = partial(our_loop, compile=True)
    speeds = {name: [] for name in loops}
    for _ in range(arguments.turns):
        for name, loop in loops.items():
            speeds[name].append(count / loop(*problem))

    card = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    print(f"{device} ({card}), {torch.get_num_threads()} threads, torch {torch.__version__}")
    print(f"{size} encoder, images of {SHAPES[size]}, median of {arguments.turns} turns")
    plain = statistics.median(speeds["plain float32"])
    for name, found in speeds.items():
        speed, spread = statistics.median(found), f"({min(found):.0f} to {max(found):.0f})"
        print(f"{name:26}{speed:8.0f} images/s {spread:18}{speed / plain:5.2f}x")


if __name__ == "__main__":
    main()
