"""SimCLR in lightly, for lightly_speed.py, which starts this file in lightly's own environment.

It takes a folder with settings.json and images.npy. For each line of its input it trains one
epoch, and prints the CPU seconds. At the end it leaves the backbone in that folder.

The images are decoded beforehand. The loader has no workers, since they would only add CPU time.
Both views pass the network together, with channels last, and AdamW is fused.
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from lightly.loss import NTXentLoss
from lightly.models.modules import SimCLRProjectionHead
from lightly.transforms import SimCLRTransform
from PIL import Image
from timm.models.vision_transformer import VisionTransformer
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.models import resnet18


class ConvNet(nn.Sequential):
    def __init__(self, widths):
        super().__init__(nn.Conv2d(3, widths[0], 4, 2, 1, bias=False))
        for stage, (width, following) in enumerate(pairwise(widths), start=2):
            self.extend([nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
            self.append(nn.Conv2d(width, following, 3, 1, 1, bias=False))
            if stage < len(widths):
                self.append(nn.MaxPool2d(2, ceil_mode=True))
        self.extend([nn.BatchNorm2d(widths[-1]), nn.ReLU(inplace=True)])

    def forward(self, images):
        return super().forward(images).permute(0, 2, 3, 1).mean((1, 2))


def make_backbone(settings, side):
    """The network that our part of these settings builds, for views of this side, and its width."""
    if settings["kind"] == "convnet":
        return ConvNet(settings["widths"]), settings["widths"][-1]
    if settings["kind"] == "resnet18":
        network = resnet18()
        network.conv1 = nn.Conv2d(3, 64, 3, 1, 1, bias=False)
        network.maxpool = network.fc = nn.Identity()
        return network, 512
    network = VisionTransformer(
        img_size=side,
        patch_size=settings["patch"],
        embed_dim=settings["width"],
        depth=settings["depth"],
        num_heads=settings["heads"],
        num_classes=0,
        class_token=False,
        global_pool="avg",
        fc_norm=False,
    )
    network.pos_embed.requires_grad_(False)
    return network, settings["width"]


class Views(Dataset):
    def __init__(self, pixels, transform):
        self.images, self.transform = [Image.fromarray(each) for each in pixels], transform

    def __len__(self):
        return len(self.images)

    def __getitem__(self, number):
        return self.transform(self.images[number])


def main(folder):
    settings = json.loads((folder / "settings.json").read_text())
    objective, augmentation, tuning = (
        settings[family] for family in ("objective", "augmentation", "optimizer")
    )
    torch.set_num_threads(1)
    torch.manual_seed(settings["seed"])
    transform = SimCLRTransform(
        input_size=settings["side"],
        min_scale=augmentation["crop"],
        cj_strength=augmentation["color"],
        hf_prob=0.5 if augmentation["flip"] else 0,
        gaussian_blur=0,
        normalize={"mean": [0.5] * 3, "std": [0.5] * 3},
    )
    views = Views(np.load(folder / "images.npy"), transform)
    loader = DataLoader(views, settings["batch_size"], shuffle=True, drop_last=True)
    backbone, width = make_backbone(settings["backbone"], settings["side"])
    model = nn.Sequential(backbone, SimCLRProjectionHead(width, *objective["projector"]))
    model.to(memory_format=torch.channels_last)
    criterion = NTXentLoss(objective["temperature"])
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1]},
        {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(
        groups,
        tuning["learning_rate"],
        tuple(tuning["betas"]),
        weight_decay=tuning["weight_decay"],
        fused=True,
    )
    shares = settings["rate_shares"]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: shares[step])
    for _ in sys.stdin:
        start = time.process_time()
        for pair in loader:
            embeddings = model(torch.cat(pair).contiguous(memory_format=torch.channels_last))
            criterion(*embeddings.chunk(2)).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        print(time.process_time() - start, flush=True)
    weights = (value.contiguous().numpy() for value in backbone.state_dict().values())
    np.savez(folder / "backbone.npz", *weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
