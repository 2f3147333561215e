"""From a learner's spec or stored state to psi. Imports are late, to keep start-up short."""

from importlib import import_module

from pretextlab.learners.base import Learned, Pretext, Psi
from pretextlab.spec.parts import Learner
from pretextlab.state import State

# Spec kind -> module and function.
_LEARNERS = {
    "ridge": ("linear", "learn_ridge"),
    "rbf": ("kernel", "learn_rbf"),
    "kernel_ridge": ("kernel", "learn_kernel_ridge"),
    "ace": ("ace", "learn_ace"),
    "mlp": ("mlp", "learn_mlp"),
    "context_encoder": ("context_encoder", "learn_context_encoder"),
}
# State kind, which is also the module -> class.
_STORED = {
    "linear": "LinearPsi",
    "kernel": "KernelPsi",
    "ace": "AcePsi",
    "mlp": "MlpPsi",
    "context_encoder": "EncoderPsi",
}


def learn_psi(spec: Learner, pretext: Pretext) -> Learned:
    module, function = _LEARNERS[spec.kind]
    learn = getattr(import_module(f"pretextlab.learners.{module}"), function)
    learned: Learned = learn(spec, pretext)
    return learned


def restore_psi(state: State, output: str | None = None) -> Psi:
    """`output` picks the layer of a context encoder."""
    module = import_module(f"pretextlab.learners.{state.kind}")
    psi = getattr(module, _STORED[state.kind]).from_state(state)
    restored: Psi = psi if output is None else psi.with_output(output)
    return restored
