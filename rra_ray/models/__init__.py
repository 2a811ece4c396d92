"""Networks and classical baselines, built from typed settings."""
