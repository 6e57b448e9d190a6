"""What people said, and the memories that are drawn from it."""
