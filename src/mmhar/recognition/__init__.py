"""From each person's points to their activities and events."""
