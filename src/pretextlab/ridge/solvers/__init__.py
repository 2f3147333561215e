"""Ridge in one process: the solvers, the choice among them, and the choice of alpha."""
