"""The REST API."""

from memspace_functions.api.app import handler

__all__ = ["handler"]
