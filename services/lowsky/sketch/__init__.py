"""Draws video of flying things, with exact labels."""
