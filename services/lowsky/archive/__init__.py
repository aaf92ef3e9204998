"""Keeps the evidence of events."""
