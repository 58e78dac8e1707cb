"""Stored series and waveforms, their rollups and their retention."""
