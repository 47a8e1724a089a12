"""Simulated scenes: who does what, where and when."""
