"""Metrics and health, as every service exposes them."""
