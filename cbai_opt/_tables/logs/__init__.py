"""All that has been read of a table, in one of three forms, each of which gives one kind of `Data`."""
