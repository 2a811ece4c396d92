"""The study folder and all that is derived from it."""
