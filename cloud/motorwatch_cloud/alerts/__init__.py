"""Alerts, and what people do with them."""
