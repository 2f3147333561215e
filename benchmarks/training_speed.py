"""Checks each model and objective on this machine, and times it against a plain loop.

    PYTHONPATH=src python benchmarks/training_speed.py [--only NAME ...] [--steps N] [--compile]

It needs torch, NumPy, SciPy and Pillow only. For each model, on generated rows:

- the device must give the CPU's loss and gradient on one batch, in float32;
- the loss must fall from the first epoch to the second, also on all GPUs if there are several;
- the second epoch is timed, beside a plain eager float32 DataLoader loop. That loop has torch's
  defaults, and the same model and batched augmentation, which favours it.
"""

import argparse
import platform
import statistics
import sys
import time
from dataclasses import replace

import torch
from torch.utils.data import DataLoader, TensorDataset
from training_cases import cases

from pretextlab import progress
from pretextlab.nn.batches import InMemory
from pretextlab.nn.devices import choose_device, count_processes, cudnn_flags, move_model
from pretextlab.nn.hardware import Hardware
from pretextlab.nn.trainable import RandomNumbers, seeded
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.nn.training import Job, train

RATE, TOLERANCE = 0.0005, 0.02
CPU = torch.device("cpu")
ON_ALL_GPUS = ("adversarial", "simclr resnet18")


def agrees_with_the_cpu(build, columns, device):
    batch = tuple(torch.tensor(column[:16]) for column in columns)
    inputs, results = seeded(build, 0).prepare(batch, RandomNumbers(0, CPU)), []
    for where in (CPU, device):
        objective = seeded(build, 0)
        move_model(objective, where)
        with cudnn_flags(where):
            loss = objective(*(each if each is None else each.to(where) for each in inputs))["loss"]
            gradients = torch.autograd.grad(loss, list(objective.parameters()))
        results.append((loss.detach().cpu(), torch.cat([g.flatten().cpu() for g in gradients])))
    return all((a - b).norm() <= TOLERANCE * a.norm() for a, b in zip(*results, strict=True))


def plain_loop(build, columns, size, device):
    """Seconds for the second epoch."""
    objective, draws = seeded(build, 0).to(device), RandomNumbers(0, device)
    optimizer = torch.optim.Adam(objective.parameters(), RATE, betas=objective.betas)
    rows = TensorDataset(*map(torch.from_numpy, columns))
    loader = DataLoader(rows, size, shuffle=True, pin_memory=device.type == "cuda")
    for _ in range(2):
        start = time.perf_counter()
        for batch in loader:
            inputs = objective.prepare(tuple(column.to(device) for column in batch), draws)
            loss = objective(*(it if it is None else it.contiguous() for it in inputs))["loss"]
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()
    return time.perf_counter() - start


def our_loop(build, columns, settings):
    """Seconds for the second epoch, which ends once the device is done; and if the loss fell."""
    ends = []
    with progress.listening(
        lambda e: isinstance(e, progress.Losses) and ends.append((time.perf_counter(), e.values))
    ):
        train(Job(build, InMemory(columns), settings, scale_batch=True))
    (start, first), (end, second) = ends
    name = "l2" if "l2" in first else "loss"  # The sum of two adversaries' losses need not fall.
    return end - start, second[name] < first[name]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--size", choices=["small", "reference"], help="default: small on a CPU")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="as in the first column")
    parser.add_argument("--steps", type=int, help="in an epoch; default: 50 on a GPU, 10 on a CPU")
    parser.add_argument("--turns", type=int, default=1, help="the median is shown")
    parser.add_argument("--compile", action="store_true", help="with torch.compile in our loop")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    device = choose_device(arguments.device)
    steps = arguments.steps or (10 if device == CPU else 50)
    shared = TrainingSettings(2, 0, RATE, device=arguments.device, compile=arguments.compile)
    hardware, gpus = Hardware.for_training(shared), count_processes(None, device)
    print(*hardware.warnings, f"{hardware.device}, {hardware.precision}", sep="\n", end=", ")
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    print(f"{'rows a second':30}{'plain':>8}{'ours':>8}{'ratio':>7}  checks")
    known = cases(arguments.size or ("small" if device == CPU else "reference"))
    failed = False
    for name in arguments.only or known:
        build, generate, size = known[name]
        columns, settings = generate(steps * size), replace(shared, batch_size=size)
        agrees = device == CPU or agrees_with_the_cpu(build, columns, device)
        for processes in [1, gpus] if gpus > 1 and name in ON_ALL_GPUS else [1]:
            turns = [
                (
                    plain_loop(build, columns, size, device),
                    *our_loop(build, columns, replace(settings, processes=processes)),
                )
                for _ in range(arguments.turns)
            ]
            *seconds, fell = zip(*turns, strict=True)
            plain, ours = (steps * size / statistics.median(each) for each in seconds)
            faults = ["DIFFERS FROM THE CPU"] * (not agrees) + ["DID NOT LEARN"] * (not all(fell))
            failed |= bool(faults)
            title = name if processes == 1 else f"{name}, {processes} GPUs"
            verdict = ", ".join(faults) or "ok"
            print(f"{title:30}{plain:8.0f}{ours:8.0f}{ours / plain:7.2f}  {verdict}", flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
