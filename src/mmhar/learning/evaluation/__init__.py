"""Predictions, and their scores."""
