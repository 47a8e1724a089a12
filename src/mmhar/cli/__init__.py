"""Thin commands. Heavy imports stand inside them, so that `--help` is quick."""
