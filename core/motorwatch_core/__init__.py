"""What all parts agree on: the plant, its data, the protocols, faults and findings."""
