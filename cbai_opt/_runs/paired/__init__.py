"""Arms that are run on the same items: the tests of their contrasts, and the race that those steer."""
