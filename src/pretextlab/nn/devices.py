"""Which device computes, and in what precision."""

import torch

from pretextlab.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        return torch.device(next((kind for kind, found in available.items() if found), "cpu"))
    device = torch.device(name)
    past_the_last = device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()
    if not available.get(device.type, True) or past_the_last:
        raise InputError(
            f"torch {torch.__version__} finds no device `{name}` on this machine. "
            "Set `device: auto`, or install a build of torch for that device."
        )
    return device


def device_for_inference(name: str) -> torch.device:
    """A stored model may have been trained on a device that this machine lacks."""
    try:
        return choose_device(name)
    except InputError:
        return choose_device()


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """The type that layers compute in. Weights and losses stay in float32."""
    if name != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.half}[name]
    if device.type == "cuda":
        # Older cards only emulate these types, and lose speed by them.
        generation, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if generation >= 8 else torch.half if generation == 7 else torch.float
    if device.type == "cpu" and _cpu_computes_in_bfloat16():
        return torch.bfloat16
    return torch.float32


def count_processes(asked: int | None, device: torch.device) -> int:
    """None asks for one process on each GPU, unless the device names one GPU."""
    gpus = torch.cuda.device_count() if device.type == "cuda" and device.index is None else 1
    if asked is not None and device.type != "cpu" and asked > gpus:
        raise InputError(
            f"`processes: {asked}` needs a GPU for each process, and `{device}` offers {gpus}. "
            "Lower `processes`, or leave it out."
        )
    return asked or gpus


def room_for_data(device: torch.device) -> int:
    """Bytes of training data that may stay on the device, leaving room for the model."""
    return torch.cuda.mem_get_info(device.index)[0] // 3 if device.type == "cuda" else 0


def _cpu_computes_in_bfloat16() -> bool:
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return bool(check and check() and torch.backends.mkldnn.is_available())
