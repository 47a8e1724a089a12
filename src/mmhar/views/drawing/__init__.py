"""Pictures as SVG and HTML, for reports and pages alike. Their text keeps its size on any screen."""
