"""The only code that imports pymongo or talks to S3 and SQS."""
