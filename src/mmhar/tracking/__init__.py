"""From points to people: clustering, tracking, and rejection of clutter and ghosts."""
