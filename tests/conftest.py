import os
from importlib.util import find_spec

import pytest
from hypothesis import settings

from svd_regularizer import demo_data
from svd_regularizer.data.demo import DemoData

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Without a wheel for this platform BigARTM's tests cannot run; in CI that is a failure.
collect_ignore = [] if find_spec("artm") or os.environ.get("CI") else ["bigartm"]


@pytest.fixture(scope="session")
def dated_demo():
    return demo_data(n_items=400, n_users=250, random_state=1)


@pytest.fixture(scope="session")
def demo(dated_demo):
    """With no dates, so that tests may hide ratings at random."""
    items, ratings, users = dated_demo
    return DemoData(items.drop(columns="published"), ratings.drop(columns="timestamp"), users)
