"""Whether a motor's shaft turns, and how fast."""
