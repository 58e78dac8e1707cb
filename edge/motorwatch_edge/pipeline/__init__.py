"""The pipeline judges measurements, commits them, and then has them acknowledged."""
