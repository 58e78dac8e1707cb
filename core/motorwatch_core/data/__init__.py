"""Measured data: readings as columns, waveforms, and their quantities and units."""
