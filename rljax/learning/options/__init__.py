"""What every agent's options have in common, and how they vary over a run."""
