"""Second readings: other ways to read a table that the table itself suggests. A stop has to hold under each."""
