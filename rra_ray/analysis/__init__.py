"""What is learned from a study's risks and models: findings, overlap and explanations."""
