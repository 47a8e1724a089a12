"""Data that keeps its frames apart: JSON, MATLAB, NumPy, and folders with a file for each frame."""
