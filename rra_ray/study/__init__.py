"""The study folder: its files, runs, tables and final model, and what is left to train."""
