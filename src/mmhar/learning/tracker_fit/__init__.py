"""Fitting the tracker: training its judge, and searching its settings. See docs/tracking.md."""
