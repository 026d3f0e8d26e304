"""Re-runs of a paper, as its spec declares them."""
