"""Regularizers: the stock ones, and the base for a user's own."""
