"""Scores a model against labelled pictures or video."""
