"""Any callable that returns a torch module, as a backbone."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any, SupportsIndex
from uuid import uuid4

import torch
from pydantic import BeforeValidator, ConfigDict, JsonValue, PrivateAttr, SerializeAsAny
from torch import Tensor, nn

from pretextlab.encoders.networks.backbones.base import Backbone, FeatureNet
from pretextlab.encoders.networks.part import as_settings, locate, resolve_part
from pretextlab.encoders.networks.rows import described
from pretextlab.errors import InputError
from pretextlab.execution.global_generators import global_stream
from pretextlab.nn.hub_models import pooled, pooling_of
from pretextlab.parts import code
from pretextlab.parts.base import Part


class OwnBackbone(Backbone):
    """A class or function that returns a torch module. Its keyword arguments are the settings."""

    model_config = ConfigDict(extra="allow")
    needs_images = False

    __pydantic_extra__: dict[str, JsonValue]
    _make: Callable[..., nn.Module] = PrivateAttr()

    @property
    def is_built_in(self) -> bool:
        return False

    @property
    def _module(self) -> str:
        return self.kind.partition(":")[0] if ":" in self.kind else self._make.__module__

    @property
    def _has_no_file(self) -> bool:
        return "<" in self.kind or code.has_no_file(self._module)

    def given_settings(self) -> dict[str, object]:
        kind = self._make if self._has_no_file else self.kind
        return {**self.__pydantic_extra__, "kind": kind}

    def content(self) -> str:
        return uuid4().hex if self._has_no_file else code.module_identity(self._module)

    def build(self, shape: tuple[int, ...], *, terms: bool = False) -> FeatureNet:
        make = partial(self._make, **self.__pydantic_extra__)
        if name := _shape_argument(self._make, self.__pydantic_extra__):
            make = partial(make, shape) if name.startswith("*") else partial(make, **{name: shape})
        try:
            return OwnNet(make(), shape, terms)
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(
                f"The backbone {self.kind} failed ({cause}). It must return a torch module that "
                f"maps a batch (rows, {', '.join(map(str, shape))}) to features (rows, width)."
            ) from error

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _unpickle, (self.given_settings(), code.search_folders())


class OwnNet(FeatureNet):
    """Wraps a `module` from (n, *shape) to (n, d). Terms are made dense for it."""

    third_party = True

    def __init__(self, module: nn.Module, shape: tuple[int, ...], terms: bool) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise InputError(f"it gave {described(module)}")
        self.module, self.shape, self.terms = module, shape, terms
        with torch.no_grad():
            sample = self._pooled(module.eval()(torch.zeros(3, *shape)))
        if not (isinstance(sample, Tensor) and sample.dim() == 2 and len(sample) == 3):
            raise InputError(f"for 3 rows it gave {described(sample)}")
        self.width = sample.shape[1]

    def forward(self, rows: Tensor) -> Tensor:
        if self.terms:
            empty = rows.new_zeros(len(rows), *self.shape)
            rows = empty.scatter_add_(1, rows[:, 0].long(), rows[:, 1])
        # The training loop has seeded the global generators already.
        with nullcontext() if self.training else global_stream(0, "features"):
            return self._pooled(self.module(rows))

    def _pooled(self, output: Tensor) -> Tensor:
        """A model of the transformers library gives its states, and any other its features."""
        states = getattr(output, "last_hidden_state", None)
        return output if states is None else pooled(states, pooling_of(self.module))


def resolve_backbone(given: object) -> Part:
    """Like `resolve_part`, where `kind` may also name any callable."""
    settings = as_settings(given)
    if isinstance(settings.get("kind"), nn.Module):
        raise InputError("this is a module. Give its class, or a function that makes it")
    name, found = locate("backbone", settings.get("kind"))
    if not callable(found):
        raise InputError(f"{name} is no backbone. Name a class or function that makes a module")
    if isinstance(found, type) and issubclass(found, Part):
        return resolve_part("backbone", settings)
    part = OwnBackbone.from_settings(settings | {"kind": name})
    try:
        inspect.signature(found).bind_partial(**part.__pydantic_extra__)
    except TypeError as error:
        raise InputError(f"{name} {error}. Its settings are its keyword arguments") from None
    part._make = found
    return part


AnyBackbone = Annotated[SerializeAsAny[Backbone], BeforeValidator(resolve_backbone)]


def _unpickle(settings: Mapping[str, object], folders: Sequence[str]) -> Part:
    code.search_in(folders)
    return resolve_backbone(settings)


def _shape_argument(make: Callable[..., object], settings: Mapping[str, object]) -> str | None:
    """The argument that takes an input's shape, or "*" if it must be given by position.

    That is the first one if it has no value, and else one such as `shape` or `input_shape`.
    """
    arguments = list(inspect.signature(make).parameters.values())
    for position, one in enumerate(arguments):
        is_missing = one.default is one.empty and "VAR" not in one.kind.name
        if one.name not in settings and (
            one.name.endswith("shape") or (is_missing and not position)
        ):
            return "*" if one.kind is one.POSITIONAL_ONLY else one.name
    return None


def digest_of_tensors(model: nn.Module) -> str:
    """A hash of the model's parameters and buffers, and of tensors that are plain attributes."""
    others = (one for module in model.modules() for one in vars(module).values())
    digest = hashlib.sha256()
    for tensor in filter(torch.is_tensor, (*model.parameters(), *model.buffers(), *others)):
        flat = tensor.detach().cpu().to_dense().flatten().contiguous()
        digest.update(flat.view(torch.uint8).numpy().data)
    return digest.hexdigest()
