"""Reads routes and zones, and writes events, in the formats of mapping programs."""
