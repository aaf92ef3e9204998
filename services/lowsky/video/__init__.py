"""Opens, times and decodes video, for the decoder that watches it and the archive that cuts it."""
