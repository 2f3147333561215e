"""The encoder `joint_embedding`, which joins `nn.joint` to specs and datasets."""
