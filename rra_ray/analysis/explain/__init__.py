"""What a model relies on: attention, permutation, ablation and oscillation."""
