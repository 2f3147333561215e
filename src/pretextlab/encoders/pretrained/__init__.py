"""Frozen models of text and images, from the Hugging Face hub or a folder."""
