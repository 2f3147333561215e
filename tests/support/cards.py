"""Makes torch report CUDA cards that this machine does not have."""

from types import SimpleNamespace

import torch


def pretend_cards(patch, *generations, built=("sm_75", "sm_80", "sm_90"), gigabytes=24):
    """`patch` sets an attribute. Each generation is a card's capability, such as (8, 6)."""
    answers = {
        "is_available": lambda: bool(generations),
        "device_count": lambda: len(generations),
        "get_arch_list": lambda: list(built),
        "get_device_capability": lambda card: generations[getattr(card, "index", card) or 0],
        "get_device_name": lambda card: "a card",
        "get_device_properties": lambda card: SimpleNamespace(
            uuid=f"card{card}", total_memory=gigabytes * 1e9
        ),
    }
    for name, answer in answers.items():
        patch(torch.cuda, name, answer)
