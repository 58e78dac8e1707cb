"""How fast a motor's shaft turns."""
