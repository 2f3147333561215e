"""A finished psi, taken out of its run."""
