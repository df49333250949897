"""The logs that evaluation harnesses write, as one table of arms and items."""
