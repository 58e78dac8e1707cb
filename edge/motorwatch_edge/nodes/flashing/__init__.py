"""Puts the firmware on a node, gives it its settings and sees that it works."""
