"""Joint-embedding methods: two views of a row, or two paired rows, get close embeddings."""
