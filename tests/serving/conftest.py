import copy

import numpy as np
import pytest

from tests.worlds import catalogue, likes_in_group, small


@pytest.fixture(scope="session", params=["default", "paper"])
def fitted_shop(request):
    """100 titled items and 150 users, each in the group of their number modulo 5."""
    rng = np.random.default_rng(0)
    items = catalogue(100, rng)
    items["title"] = [f"Volume {chr(97 + a // 26)}{chr(97 + a % 26)}q" for a in range(100)]
    likes = likes_in_group(150, 100, 6, rng)
    return small(method=request.param, n_passes=15).fit(items, likes), items, likes


@pytest.fixture
def shop(fitted_shop):
    model, items, likes = fitted_shop
    return copy.copy(model), items, likes
