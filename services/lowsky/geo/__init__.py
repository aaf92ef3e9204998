"""Geometry: the Earth, cameras, terrain, routes and zones."""
