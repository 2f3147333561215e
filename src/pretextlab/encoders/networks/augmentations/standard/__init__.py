"""The usual augmentation of each form of input."""
