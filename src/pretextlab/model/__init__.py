"""A saved model: its folder, and its predictions and embeddings of new data."""
