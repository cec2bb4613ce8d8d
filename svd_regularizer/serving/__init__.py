"""Lists, explanations and updates of a trained model."""
