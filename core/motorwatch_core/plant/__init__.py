"""The plant as its owner describes it: motors, bearings, series and settings."""
