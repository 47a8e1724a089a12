"""Saving live frames, and labelled takes."""
