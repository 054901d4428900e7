"""The back ends for Gymnasium's envs and vector envs."""
