"""One function for each command: open, lock, call, rewrite the report."""
