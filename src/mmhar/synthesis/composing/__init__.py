"""Scenes laid together from real one-person clips."""
