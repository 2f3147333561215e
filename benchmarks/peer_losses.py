"""Each objective's loss beside lightly's, in value and gradient, on random inputs in float64.

    python benchmarks/peer_losses.py --peer-python PYTHON

PYTHON is that of another environment, with lightly 1.6. Where lightly has another convention, the
function `lightly_losses` converts it, and the table says how. It fails if any loss differs.
"""

import argparse
import copy
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

ROWS, WIDTH, PATCH = 32, 12, 4
# Rounding alone.
TOLERANCE = 1e-12
CONVENTIONS = {
    "simclr": "",
    "vicreg": "lightly halves the paper's variance term, so it is given the weight 50 for 25",
    "spectral": "lightly has none; tests/networks/test_losses.py has the paper's formula",
    "simsiam": "",
    "barlow_twins": "",
    "byol": "lightly has -cosine, and the paper 2 - 2 cosine for each of the two directions",
    "nnclr": "lightly's queue, under the paper's cross-entropy; it has no loss for NNCLR",
    "nnclr, NT-Xent": "lightly's examples use SimCLR's loss, with more negatives: so does this row",
    "dino": "the second step, so with a centre; two large views and two local ones",
    "mae": "lightly's patches and their normalisation, under a mean squared error",
    "teacher": "one update of the weights",
}


def inputs():
    """Embeddings (7, ROWS, WIDTH), whose columns lie on both sides of VICReg's hinge."""
    drawn = np.random.default_rng(0).normal(size=(7, ROWS, WIDTH)) * np.linspace(0.3, 2, WIDTH)
    return torch.tensor(drawn, requires_grad=True)


def as_images(z):
    """Three embeddings' numbers as images (n, 3, 8, 8)."""
    return z[:3].detach().reshape(-1, 3, 2 * PATCH, 2 * PATCH)


def teacher_and_student(z):
    teacher = torch.nn.Linear(WIDTH, ROWS, bias=False)
    student = copy.deepcopy(teacher)
    teacher.weight.data, student.weight.data = z[:2].detach().clone()
    return teacher, student


def our_losses(z):
    from pretextlab.encoders.networks.backbones.vit import VisionTransformer
    from pretextlab.nn.teacher import Teacher
    from pretextlab.parts.registry import resolve

    def loss(kind, net, *outputs, **settings):
        found = resolve("objective", {"kind": kind, **settings}).loss(net, *outputs)
        return found["loss"] if isinstance(found, dict) else found

    unit = torch.nn.functional.normalize(z.detach(), dim=2)
    dino = SimpleNamespace(centre=torch.zeros(WIDTH))
    loss("dino", dino, z[5:].transpose(0, 1), z[:4].transpose(0, 1))
    patches = VisionTransformer((3, 8, 8), PATCH, 4, 1, 1).patches(as_images(z))
    neighbours = unit[4][(unit[:2] @ unit[4].T).argmax(2)]
    start, target = teacher_and_student(z)
    teacher = Teacher(start)
    start.load_state_dict(target.state_dict())
    teacher.follow(0.9)
    return {
        "simclr": loss("simclr", None, *z[:2], temperature=0.2),
        "vicreg": loss("vicreg", None, *z[:2]),
        "simsiam": loss("simsiam", None, *z[:4]),
        "barlow_twins": loss("barlow_twins", None, *z[:2], redundancy=0.005),
        "byol": loss("byol", None, *z[:4]),
        "nnclr": loss("nnclr", SimpleNamespace(queue=unit[4]), *z[:4], temperature=0.1),
        "nnclr, NT-Xent": loss("simclr", None, neighbours[0], z[3], temperature=0.1),
        "dino": loss(
            "dino",
            dino,
            z[4:6].transpose(0, 1),
            z[:4].transpose(0, 1),
            temperature=0.1,
            teacher_temperature=0.04,
        ),
        "mae": loss("mae", None, z[3:6].view_as(patches), patches, normalise=True),
        "teacher": (teacher.copies[0].weight * z[2]).sum(),
    }


def lightly_losses(z):
    from lightly import loss
    from lightly.models import utils
    from lightly.models.modules import NNMemoryBankModule
    from torch.nn.functional import cross_entropy, mse_loss, normalize

    fixed, cosine = z.detach(), loss.NegativeCosineSimilarity()
    both_ways = cosine(z[2], fixed[1]) + cosine(z[3], fixed[0])
    queue = NNMemoryBankModule((ROWS, WIDTH)).double()
    queue(fixed[4], update=True)
    logits = [normalize(queue(fixed[at])) @ normalize(z[3 - at]).T / 0.1 for at in (0, 1)]
    dino = loss.DINOLoss(WIDTH)
    dino(list(fixed[5:]), list(z[:4]))
    patches = utils.normalize_mean_var(utils.patchify(as_images(z), PATCH))
    teacher, student = teacher_and_student(z)
    with torch.no_grad():
        utils.update_momentum(student, teacher, 0.9)
    return {
        "simclr": loss.NTXentLoss(0.2)(*z[:2]),
        "vicreg": loss.VICRegLoss(mu_param=50)(*z[:2]),
        "simsiam": both_ways / 2,
        "barlow_twins": loss.BarlowTwinsLoss(0.005)(*z[:2]),
        "byol": 4 + 2 * both_ways,
        "nnclr": sum(cross_entropy(one, torch.arange(ROWS)) for one in logits) / 2,
        "nnclr, NT-Xent": loss.NTXentLoss(0.1)(queue(fixed[0]), z[3]),
        "dino": dino(list(fixed[4:6]), list(z[:4])),
        "mae": mse_loss(z[3:6].view_as(patches), patches),
        "teacher": (teacher.weight * z[2]).sum(),
    }


def measured(losses):
    """For each loss, one vector: its value, and then its gradient."""
    z = inputs()
    return {
        name: np.append(value.item(), torch.autograd.grad(value, z, retain_graph=True)[0])
        for name, value in losses(z).items()
    }


def compare(peer_python):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lightly.npz")
        subprocess.run([peer_python, __file__, "--peer-output", path], check=True)
        theirs = dict(np.load(path))
    ours, worst = measured(our_losses), 0.0
    print(
        "| Loss | Value | Its relative error | The gradient's | Convention |\n|---|---|---|---|---|"
    )
    for name, convention in CONVENTIONS.items():
        if name not in theirs:
            print(f"| {name} | | | | {convention} |")
            continue
        errors = [
            np.linalg.norm(ours[name][part] - theirs[name][part])
            / np.linalg.norm(theirs[name][part])
            for part in (slice(1), slice(1, None))
        ]
        worst = np.max([worst, *errors])
        print(
            f"| {name} | {ours[name][0]:.6f} | {errors[0]:.0e} | {errors[1]:.0e} | {convention} |"
        )
    return worst < TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--peer-python", help="the Python of an environment with lightly")
    given.add_argument("--peer-output", help="in that environment: where to write its results")
    arguments = parser.parse_args()
    torch.set_default_dtype(torch.float64)
    if arguments.peer_output:
        np.savez(arguments.peer_output, **measured(lightly_losses))
    elif not compare(arguments.peer_python):
        sys.exit("A loss differs from lightly's.")


if __name__ == "__main__":
    main()
