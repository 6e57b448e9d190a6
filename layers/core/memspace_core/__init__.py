"""The use cases and rules of memspace, shared by every function."""
