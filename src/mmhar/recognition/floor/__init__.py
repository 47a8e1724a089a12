"""What the points say about someone on the floor: that they sank to it, and that they got up from it."""
