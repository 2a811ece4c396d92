"""One page to share, and its tables and figures as files. It imports no torch."""
