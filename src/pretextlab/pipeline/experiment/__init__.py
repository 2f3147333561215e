"""One experiment, from its spec to its learning curves and its folder."""
