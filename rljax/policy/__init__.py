"""A trained agent apart from its run: the policy, its file, evaluation and video."""
