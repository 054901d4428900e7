"""What a run shows and writes as it goes."""
