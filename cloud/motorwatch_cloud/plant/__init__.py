"""Motors, nodes, sites and the models that judge them."""
