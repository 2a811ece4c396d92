"""Scoring stays that took no part in the search, and keeping count of it."""
