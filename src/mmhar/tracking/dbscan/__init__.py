"""Exact DBSCAN, for sparse frames and for dense ones."""
