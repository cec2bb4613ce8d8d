"""Training methods, the estimators, and the recommender that they produce."""
