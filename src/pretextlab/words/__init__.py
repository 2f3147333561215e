"""From text to tokens, and from tokens to column numbers."""
