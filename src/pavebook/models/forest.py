"""A random forest whose hyperparameters are tuned by the firefly algorithm."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from pavebook.models.forest_scores import ForestScores
from pavebook.models.parameters import RandomState, check_counts, resolve_seed, sample_search_rows
from pavebook.models.search import Search, minimize_firefly


@dataclass(eq=False, repr=False)
class FireflyForestRegressor(RegressorMixin, BaseEstimator):
    """The strength paper's model: a random forest tuned to minimise cross-validated RMSE.

    The firefly algorithm chooses `n_estimators`, `max_features` and `min_samples_leaf`.

    Parameters
    ----------
    n_fireflies, n_generations : int
        The population size and the iteration count.
    n_folds : int
        The number of folds of the training rows on which a candidate is evaluated.
    max_trees, max_leaf : int
        The search covers 10 to `max_trees` trees, one to all inputs, and leaves of 1 to
        `max_leaf` rows.
    search_rows : int, optional
        Search on a random sample of at most this many rows. The final forest uses every row.
    n_jobs : int, optional
        The number of folds fitted in parallel.
    random_state : int, optional
    search : callable, optional
        An optimiser with the signature in `pavebook.models.search`, to use instead of the firefly
        algorithm.

    Attributes
    ----------
    best_params_ : dict
        The chosen hyperparameters, under `RandomForestRegressor`'s names.
    forest_ : RandomForestRegressor
        The forest with those hyperparameters, fitted to every row.
    fold_errors_ : array of shape (n_folds,)
        Their RMSE in each fold.
    history_ : array of shape (n_generations + 1,)
        The best mean RMSE at the start and after each iteration.
    n_candidates_ : int
        The number of distinct candidates evaluated.

    Examples
    --------
    >>> X = np.arange(40).reshape(-1, 1)
    >>> model = FireflyForestRegressor(4, 2, max_trees=20, n_jobs=1, random_state=0)
    >>> model.fit(X, np.repeat([20, 50], 20)).predict([[3], [36]])
    array([20., 50.])
    """

    n_fireflies: int = 20
    n_generations: int = 20
    n_folds: int = 10
    max_trees: int = 300
    max_leaf: int = 10
    search_rows: int | None = None
    n_jobs: int | None = -1
    random_state: RandomState = None
    search: Search | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune the hyperparameters, then fit the forest."""
        check_counts(self, n_fireflies=1, n_generations=0, n_folds=2, max_trees=1, max_leaf=1)
        inputs, target = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        seed = resolve_seed(self.random_state)
        rows = sample_search_rows(len(target), self.search_rows, seed)
        scores = ForestScores(
            inputs[rows],
            target[rows],
            self.n_folds,
            self.max_trees,
            self.max_leaf,
            seed,
            self.n_jobs,
        )
        search = self.search or minimize_firefly
        result = search(scores, scores.bounds, self.n_fireflies, self.n_generations, seed)
        params = scores.decode_position(result.position)
        scores(np.array([result.position]))  # A custom optimiser may not have evaluated it.
        self.best_params_ = params._asdict()
        self.fold_errors_ = scores.fold_errors[params]
        self.history_ = result.history
        self.n_candidates_ = len(scores.fold_errors)
        # One thread, because several would sum the trees' predictions in a varying order.
        self.forest_ = RandomForestRegressor(**self.best_params_, random_state=seed, n_jobs=1)
        self.forest_.fit(inputs, target)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict with the chosen forest."""
        check_is_fitted(self)
        return self.forest_.predict(validate_data(self, X, reset=False))
