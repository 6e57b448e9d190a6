"""Background work that is never lost and never hangs."""
