"""The encoder `joint_embedding`, which trains a network's parts on a dataset."""
