"""Errors that a user can act on."""


class LowskyError(Exception):
    """A problem with the user's input or machine. The message is one line that names the cause."""


class SourceError(LowskyError):
    """A source can't be read, or can't be read to its end."""


class AwayError(LowskyError):
    """A server that the services need can't be reached just now. Trying again may help."""
