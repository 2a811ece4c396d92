"""Training many networks as one, with their weights stacked along a leading axis M."""
