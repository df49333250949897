"""Arms that are run on the same items, and tested on their contrasts."""
