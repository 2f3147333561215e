"""Random changes to a batch on its device. All randomness comes from `RandomNumbers`."""
