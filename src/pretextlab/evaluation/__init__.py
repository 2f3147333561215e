"""The numerics of scoring: splits of the labelled rows, metrics, intervals and comparisons."""
