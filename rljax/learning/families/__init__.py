"""The options and networks that related algorithms share."""
