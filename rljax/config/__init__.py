"""A run's settings: its options, their files and presets, and how those are merged."""
