"""Checks each model and objective on this machine, and times it against a plain loop.

    PYTHONPATH=src python benchmarks/training_speed.py [--only NAME ...] [--steps N] [--compile]

It needs only torch, NumPy, SciPy, pydantic, psutil, platformdirs and cloudpickle. It covers every
built-in objective and backbone, and the other models of the loop. For each, on generated rows:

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
from training_cases import Case, cases

from pretextlab import progress
from pretextlab.nn.batches import InMemory
from pretextlab.nn.devices import choose_device, count_processes, cudnn_flags, move_model
from pretextlab.nn.hardware import Hardware
from pretextlab.nn.trainable import RandomNumbers, seeded
from pretextlab.nn.trainer import TrainingSettings
from pretextlab.nn.training import Job, train

TOLERANCE = 0.02
CPU = torch.device("cpu")
ON_ALL_GPUS = ("adversarial", "simclr resnet18")


def learning(model):
    """Its parameters, without a teacher's."""
    return [each for each in model.parameters() if each.requires_grad]


def agrees_with_the_cpu(build, columns, device):
    batch = tuple(torch.tensor(column[:16]) for column in columns)
    inputs, results = seeded(build, 0).prepare(batch, RandomNumbers(0, CPU)), []
    for where in (CPU, device):
        model = seeded(build, 0)
        move_model(model, where)
        with cudnn_flags(where):
            loss = model(*(each if each is None else each.to(where) for each in inputs))["loss"]
            gradients = torch.autograd.grad(loss, learning(model))
        results.append((loss.detach().cpu(), torch.cat([g.flatten().cpu() for g in gradients])))
    return all((a - b).norm() <= TOLERANCE * a.norm() for a, b in zip(*results, strict=True))


def plain_loop(build, columns, size, device):
    """Seconds for the second epoch."""
    model, draws = seeded(build, 0).to(device), RandomNumbers(0, device)
    optimizer = torch.optim.AdamW(learning(model), Case.learning_rate, model.betas)
    rows = TensorDataset(*map(torch.from_numpy, columns))
    loader = DataLoader(rows, size, shuffle=True, pin_memory=device.type == "cuda")
    for _ in range(2):
        start = time.perf_counter()
        for batch in loader:
            inputs = model.prepare(tuple(column.to(device) for column in batch), draws)
            loss = model(*(it if it is None else it.contiguous() for it in inputs))["loss"]
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            with torch.no_grad():
                model.after_step(0.5)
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
    parser.add_argument("--batch-size", type=int, help="default: each model's own")
    parser.add_argument("--turns", type=int, default=1, help="the median is shown")
    parser.add_argument("--compile", action="store_true", help="with torch.compile in our loop")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    device = choose_device(arguments.device)
    steps = arguments.steps or (10 if device == CPU else 50)
    shared = TrainingSettings(2, 0, 0, device=arguments.device, compile=arguments.compile)
    hardware, gpus = Hardware.for_training(shared), count_processes(None, device)
    print(*hardware.warnings, f"{hardware.device}, {hardware.precision}", sep="\n", end=", ")
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    print(f"{'rows a second':30}{'plain':>8}{'ours':>8}{'ratio':>7}  checks")
    known = cases(arguments.size or ("small" if device == CPU else "reference"))
    if unknown := set(arguments.only or ()) - set(known):
        sys.exit(f"There is no case {min(unknown)!r}. Choose among: {', '.join(known)}.")
    failed = False
    for name in arguments.only or known:
        case = known[name]
        build, size = case.build, arguments.batch_size or case.batch_size
        columns = case.generate(steps * size)
        settings = replace(shared, batch_size=size, learning_rate=case.learning_rate)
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
            checks = {"DIFFERS FROM THE CPU": agrees, "DID NOT LEARN": all(fell)}
            faults = [fault for fault, passed in checks.items() if not passed]
            failed |= bool(faults)
            title = name if processes == 1 else f"{name}, {processes} GPUs"
            verdict = ", ".join(faults) or "ok"
            print(f"{title:30}{plain:8.0f}{ours:8.0f}{ours / plain:7.2f}  {verdict}", flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
