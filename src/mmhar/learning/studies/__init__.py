"""The studies behind `mmhar benchmark`. Each gives a dictionary that can be written as JSON."""
