"""Prepares regions as the model asks."""
