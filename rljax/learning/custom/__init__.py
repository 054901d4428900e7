"""From a user's own loss, network or optimiser to a part of an agent."""
