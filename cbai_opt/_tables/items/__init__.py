"""Logs of arms that were run on the same items."""
