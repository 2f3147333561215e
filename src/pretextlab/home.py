"""Where pretextlab keeps what it makes."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """PRETEXTLAB_HOME, or the platform's folder for user data."""
    chosen = os.environ.get("PRETEXTLAB_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("pretextlab")


def store_url() -> str:
    """PRETEXTLAB_STORE (a path or an fsspec URL), or the store inside the home."""
    chosen = os.environ.get("PRETEXTLAB_STORE", "").removeprefix("file://")
    if "://" in chosen:
        return chosen.rstrip("/")
    return str(Path(chosen).expanduser().resolve() if chosen else home() / "store")
