"""From a user's own loss, network, optimiser, term or transform to a part of an agent."""
