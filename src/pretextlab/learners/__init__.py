"""Ways to learn psi from a pretext."""
