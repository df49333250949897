"""Where samples go: the compiled loop, its rules, and the next batch."""
