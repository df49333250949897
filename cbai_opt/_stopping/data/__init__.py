"""The three kinds of data that have proofs of their own: independent samples, moments, and shared items."""
