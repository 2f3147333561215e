"""What every part of a method is, and how one is found by its kind."""
