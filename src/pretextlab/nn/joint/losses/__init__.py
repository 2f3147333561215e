"""Losses on the embeddings of both sides of every pair in a batch, each (n, d) in float32."""
