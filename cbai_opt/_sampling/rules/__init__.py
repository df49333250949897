"""Sampling rules. Each is a record, and a function that chooses the next cell."""
