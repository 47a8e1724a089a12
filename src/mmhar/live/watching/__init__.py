"""What the service keeps track of for each sensor and room: people, alarms, the bed and movement."""
