"""Tools that flash a node, or publish as one would."""
