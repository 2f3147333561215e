"""What a run will do, and the memory that it will need, before it does it."""
