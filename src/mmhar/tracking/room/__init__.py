"""The room as the tracker learns it: its floor, its doors, and the mount that they imply."""
