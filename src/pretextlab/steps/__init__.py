"""The steps of an experiment: store references in, a store reference out."""
