"""What made a run: the user's commit, the installed packages and the hardware."""

from pydantic import BaseModel, ConfigDict

MAIN_PACKAGES = ("python", "pretextlab", "numpy", "scikit-learn", "torch")


class _Machine(BaseModel):
    """The fields of `execution.machine.Machine`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    system: str
    cpu: str
    cores: int
    memory_gb: float
    gpus: list[str]

    def described(self) -> str:
        parts = [self.system, f"{self.cores} cores of {self.cpu}", f"{self.memory_gb:g} GB"]
        return ", ".join([*parts, *self.gpus])


class Workers(_Machine):
    """The workers of a cluster that are alike."""

    count: int


class Hardware(_Machine):
    """The machine that directed the run."""

    workers: list[Workers]
    """Those of its cluster, as the run ended."""


class Provenance(BaseModel):
    """It names no user, host, path or address."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    commit: str | None
    """Of the working folder's repository, as the run started."""
    dirty: bool | None
    """Whether a tracked file differed from the commit, or the run's own code was not in it."""
    hardware: Hardware
    packages: dict[str, str]
    """The version of Python and of every installed package."""

    def sentences(self) -> list[str]:
        changes = {True: "with uncommitted changes", False: "clean", None: "perhaps with changes"}
        code = f"commit {self.commit}, {changes[self.dirty]}" if self.commit else "no git commit"
        main = [f"{name} {self.packages[name]}" for name in MAIN_PACKAGES if name in self.packages]
        return [
            f"Code: {code}.",
            f"Packages: {', '.join(main)}. summary.json lists all.",
            f"Hardware: {self.hardware.described()}.",
            *(f"Workers: {one.count} of {one.described()}." for one in self.hardware.workers),
        ]

    def tags(self) -> dict[str, str]:
        """For MLflow, whose pages show the first."""
        found = {"mlflow.source.git.commit": self.commit} if self.commit else {}
        return found | {
            "provenance.commit": self.commit or "null",
            "provenance.dirty": "null" if self.dirty is None else str(self.dirty).lower(),
            "provenance.hardware": self.hardware.model_dump_json(),
            "provenance.packages": " ".join(map("==".join, self.packages.items())),
        }
