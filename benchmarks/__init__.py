"""Measures Stockade beside its peers: see docs/performance.md."""
