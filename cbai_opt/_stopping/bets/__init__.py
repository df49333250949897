"""One-sided bets: the tests of rows on one or two means. The proof is in docs/proofs.md."""
