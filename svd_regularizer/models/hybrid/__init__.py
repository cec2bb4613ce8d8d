"""The default method: a weighted sum of signals, built on the topics and the logistic SVD."""
