"""The back end for envs that are written in JAX."""
