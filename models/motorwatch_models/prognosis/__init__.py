"""Where a fault is heading."""
