"""Turns labelled video into a model bundle."""
