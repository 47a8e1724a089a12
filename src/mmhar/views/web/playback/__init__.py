"""The page that plays a recording, and labels it."""
