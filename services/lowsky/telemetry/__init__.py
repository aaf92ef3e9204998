"""Reads where a camera was and where it pointed."""
