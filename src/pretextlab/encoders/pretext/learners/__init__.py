"""Learners estimate psi = E[X2 | X1]."""

BUILT_IN = {
    "ridge": "linear:Ridge",
    "rbf": "kernel:Rbf",
    "kernel_ridge": "kernel:KernelRidge",
    "nearest": "nearest:Nearest",
    "ace": "ace:Ace",
    "mlp": "mlp:Mlp",
    "context_encoder": "context_encoder:ContextEncoder",
}
