"""Turns detections into tracks, events and alerts."""
