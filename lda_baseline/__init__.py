"""Collapsed Gibbs samplers: arrays in, arrays out."""
