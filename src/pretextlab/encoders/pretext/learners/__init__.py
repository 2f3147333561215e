"""Learners estimate psi = E[X2 | X1]."""

BUILT_IN = {
    "ridge": "linear:Ridge",
    "rbf": "kernel:Rbf",
    "kernel_ridge": "kernel:KernelRidge",
    "nearest": "nearest:Nearest",
    "nearest_means": "nearest_means:NearestMeans",
    "ace": "ace:Ace",
    "mlp": "mlp:Mlp",
    "context_encoder": "context_encoder:ContextEncoder",
}
