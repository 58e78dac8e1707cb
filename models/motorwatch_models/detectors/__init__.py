"""Each detector turns one kind of measurement into symptoms."""
