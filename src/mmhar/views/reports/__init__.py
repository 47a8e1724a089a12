"""HTML reports and tables."""
