"""Frames that are summed where they lie, such as in DuckDB or a warehouse, so that few numbers come back."""
