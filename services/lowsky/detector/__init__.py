"""Names regions with a model."""
