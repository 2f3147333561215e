"""Many experiments at once: sweeps over settings, and benchmarks over data sets."""
