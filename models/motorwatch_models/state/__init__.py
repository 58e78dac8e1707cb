"""What a monitor has learned, and how it is saved."""
