"""Stays that a user already holds in memory, as arrays and frames."""
