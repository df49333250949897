"""`evaluate`: a race on shared items that calls the user's own function."""
