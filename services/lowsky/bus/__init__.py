"""Streams, leases, shared memory and the event index: the only code that knows Redis."""
