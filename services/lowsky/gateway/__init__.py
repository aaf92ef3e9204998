"""The gateway stage: the public gRPC API."""
