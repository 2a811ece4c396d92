"""Intervals, paired comparisons and curves from risks. Nothing here reads a file."""
