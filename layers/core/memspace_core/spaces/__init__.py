"""Spaces: the unit of knowledge, each with a collection and a pinned model."""
