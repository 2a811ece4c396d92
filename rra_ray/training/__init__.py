"""K folds in lockstep, one epoch a call."""
