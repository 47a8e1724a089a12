"""The pages of a running service: rooms, alarms, history and zones."""
