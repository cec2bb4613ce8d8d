"""Fitting BigARTM models and comparing them."""

from pathlib import Path

import numpy as np

from svd_regularizer.bigartm.native import artm


def fitted(model, batches, n_passes=9):
    model.fit_offline(batches, num_collection_passes=n_passes)
    return model


def phi(model):
    return model.get_phi().to_numpy()


def differ(one, other):
    return np.abs(phi(one) - phi(other)).max() > 1e-4


def read_messages(batches):
    return [artm.messages.Batch.FromString(Path(name).read_bytes()) for name in batches.batches_ids]
