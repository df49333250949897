"""When to stop: the tests of terms on each kind of data, their levels, and the one judge."""
