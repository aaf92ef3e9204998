"""Turns reviewed events into data sets for `lowsky train`."""
