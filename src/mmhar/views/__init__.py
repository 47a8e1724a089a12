"""Plots, reports and the browser viewer."""
