"""Fuses the cameras of one site: positions from their rays, and one event for each thing."""
