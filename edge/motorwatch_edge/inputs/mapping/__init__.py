"""Reads the messages of other makers' devices by a mapping, for the inputs `mqtt` and `http`."""
