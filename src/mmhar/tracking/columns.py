"""The columns that follow a Recording's five in a tracked point."""

WEIGHT = 5  # 1 for a moving point, down to 0 for a return that has always been there.
MOVEMENT = 6  # The point's share in how active its owner is.
HEIGHT = 7  # Metres above the floor, as stated or as learned by that frame.
HEIGHT_TRUST = 8  # From 0, where the floor is unknown and HEIGHT means nothing, to 1.
DEPRESSION = 9  # Sine of the angle by which the line of sight dips below level; 0 with an unknown mount.
COLUMNS = 10
