"""Tokens, passwords and browser sessions."""
