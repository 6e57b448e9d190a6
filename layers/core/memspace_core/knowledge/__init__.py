"""Artifacts: files and live data, and how they are kept in step."""
