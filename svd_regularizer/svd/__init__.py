"""The logistic SVD and what it is built from."""
