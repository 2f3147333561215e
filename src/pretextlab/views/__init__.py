"""Ways to split an input into X1 and X2, and to pair rows."""
