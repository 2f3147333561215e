"""Cheap pilots that rank pretexts before a full run."""
