"""Reads a historian's table, of any length and in any order, into values that are sorted on disk."""
