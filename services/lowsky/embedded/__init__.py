"""Runs every stage by direct calls, with the results in a folder."""
