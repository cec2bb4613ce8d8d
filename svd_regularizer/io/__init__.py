"""Readers and writers: tables, bags of words, BigARTM's batches and the model file."""
