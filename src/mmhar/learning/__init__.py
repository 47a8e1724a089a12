"""Data sets, splits, training and scoring. The only package that imports torch."""
