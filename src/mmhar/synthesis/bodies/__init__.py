"""Simulated bodies, and the movements that they make."""
