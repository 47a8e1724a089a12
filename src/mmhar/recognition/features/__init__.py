"""What the network sees of a person."""
