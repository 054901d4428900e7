"""What agents are made of: their contract, their model, and the parts that users add."""
