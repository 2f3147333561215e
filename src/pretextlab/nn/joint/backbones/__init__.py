"""Networks from a batch of inputs to features (n, d)."""
