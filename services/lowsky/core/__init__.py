"""Message types, settings and errors that every stage shares."""
