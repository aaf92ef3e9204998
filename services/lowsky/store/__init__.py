"""The bucket, which is the record of events: the only code that knows S3."""
