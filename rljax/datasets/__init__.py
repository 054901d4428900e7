"""Recorded episodes, on their way into replay or out to a Minari dataset."""
