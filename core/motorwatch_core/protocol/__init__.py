"""What nodes, edges and the cloud say to each other."""
