"""Classical models on summaries. Importing this loads neither scikit-learn nor LightGBM."""
