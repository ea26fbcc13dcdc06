"""Parameter validation, seeding and the BLAS thread limit that the estimators share."""

from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from threadpoolctl import ThreadpoolController

RandomState = int | np.random.RandomState | None
_get_threadpool_controller = cache(ThreadpoolController)


def limit_blas_threads() -> AbstractContextManager:
    """Limit BLAS to one thread: faster on small matrices, and identical on any core count."""
    return _get_threadpool_controller().limit(limits=1, user_api="blas")


def check_counts(estimator: BaseEstimator, **minimums: int) -> None:
    """Raise unless each named hyperparameter is an integer of at least its minimum."""
    for name, minimum in minimums.items():
        check_scalar(getattr(estimator, name), name, Integral, min_val=minimum)


def resolve_seed(random_state: RandomState) -> int:
    """Return an integer seed without using NumPy's global generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng().integers(2**31)) if random_state is None else random_state


def sample_search_rows(row_count: int, search_rows: int | None, seed: int) -> np.ndarray:
    """Return the sorted indices of at most `search_rows` random rows, or of all if it is None."""
    if search_rows is not None:
        check_scalar(search_rows, "search_rows", Integral, min_val=2)
    return np.sort(np.random.default_rng(seed).permutation(row_count)[:search_rows])
