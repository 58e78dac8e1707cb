"""Symptoms become findings here, once they persist."""
