"""The back end for envpool's C++ envs."""
