"""The papers' experiments, the peers and key establishment. See docs/benchmarks.md."""
