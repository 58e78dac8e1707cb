"""Which nodes, sites and motors are being heard and watched."""
