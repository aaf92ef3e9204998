"""Reads files, streams and cameras into frames."""
