"""Cross-validated RMSE of random forests, without fitting any tree twice."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._criterion import MSE
from sklearn.tree._splitter import BestSplitter
from sklearn.tree._tree import DepthFirstTreeBuilder


class ForestParams(NamedTuple):
    """A forest's hyperparameters, under scikit-learn's names. The last two define a tree."""

    n_estimators: int
    max_features: int
    min_samples_leaf: int


class ForestScores:
    """A cost function that maps positions in the space of `ForestParams` to mean fold RMSE.

    A forest of n trees is the first n trees of a larger one with the same seed. So trees are
    fitted on demand, once for each pair of `max_features` and `min_samples_leaf`. The scores
    equal those of `RandomForestRegressor(random_state=seed)` on a shuffled `KFold`.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        n_folds: int = 10,
        max_trees: int = 300,
        max_leaf: int = 10,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.X = np.asarray(X, dtype=np.float32)
        self.y = np.asarray(y, dtype=float)
        self.n_jobs = n_jobs
        self.limits = np.array([[min(10, max_trees), 1, 1], [max_trees, self.X.shape[1], max_leaf]])
        # A margin of 0.5 gives every integer an interval of equal width.
        self.bounds = self.limits.T + [-0.5, 0.5]
        self.folds = list(KFold(min(n_folds, len(y)), shuffle=True, random_state=seed).split(X))
        sizes = {len(train) for train, _ in self.folds}
        self.bootstraps = {size: _draw_bootstraps(size, max_trees, seed) for size in sizes}
        self.fold_errors: dict[ForestParams, np.ndarray] = {}  # The RMSE in each fold
        # By tree hyperparameters: the RMSE by tree count and fold, and the summed predictions.
        self._errors: dict = defaultdict(lambda: np.empty((0, len(self.folds))))
        self._sums: dict = defaultdict(lambda: np.zeros(len(self.y)))

    def decode_position(self, position: np.ndarray) -> ForestParams:
        """Round a position to valid hyperparameters."""
        return ForestParams(*map(int, np.rint(position).clip(*self.limits)))

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        candidates = [self.decode_position(position) for position in positions]
        self._extend_forests({params[1:]: params.n_estimators for params in sorted(candidates)})
        for params in candidates:
            self.fold_errors[params] = self._errors[params[1:]][params.n_estimators - 1]
        return np.array([self.fold_errors[params].mean() for params in candidates])

    def _extend_forests(self, tree_counts: dict[tuple, int]) -> None:
        missing = {
            key: range(len(self._errors[key]), tree_count)
            for key, tree_count in tree_counts.items()
            if tree_count > len(self._errors[key])
        }
        if not missing:
            return
        fold_predictions = Parallel(self.n_jobs)(
            delayed(_fit_and_predict_trees)(
                self.X[train], self.y[train], self.X[test], missing, *self.bootstraps[len(train)]
            )
            for train, test in self.folds
        )
        for key, tree_indices in missing.items():
            errors = []
            for (_, test), predictions in zip(self.folds, fold_predictions, strict=True):
                sums = np.vstack([self._sums[key][test], predictions[key]]).cumsum(axis=0)[1:]
                self._sums[key][test] = sums[-1]
                means = sums / (np.array(tree_indices)[:, None] + 1)
                errors.append(np.sqrt(np.mean((means - self.y[test]) ** 2, axis=1)))
            self._errors[key] = np.vstack([self._errors[key], np.column_stack(errors)])


def _draw_bootstraps(row_count: int, tree_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the seed that scikit-learn gives each tree, and its bootstrap count of each row."""
    rng = np.random.RandomState(seed)
    seeds = rng.randint(np.iinfo(np.int32).max, size=tree_count)
    counts = np.empty((tree_count, row_count), dtype=np.uint8)
    for index, tree_seed in enumerate(seeds):
        rng.seed(tree_seed)  # Reseeding is far cheaper than constructing a generator.
        counts[index] = np.bincount(rng.randint(row_count, size=row_count), minlength=row_count)
    return seeds, counts


def _fit_and_predict_trees(
    X: np.ndarray,
    y: np.ndarray,
    X_test: np.ndarray,
    tree_indices: dict[tuple, range],
    seeds: np.ndarray,
    counts: np.ndarray,
) -> dict[tuple, np.ndarray]:
    """Fit the trees of `tree_indices` on one fold, and return their predictions, one tree a row.

    On a small dataset `DecisionTreeRegressor` spends longer validating than fitting, so this calls
    its private builder. The tests compare the scores with scikit-learn's public API.
    """
    rng = np.random.RandomState(0)
    # The constructor's arguments differ between versions, so they are read as pickle reads them.
    stump = DecisionTreeRegressor(random_state=rng).fit(X[:1], y[:1], check_input=False)
    tree_class, arguments, _ = stump.tree_.__reduce__()
    predictions = {}
    for (max_features, leaf_size), indices in tree_indices.items():
        splitter = BestSplitter(MSE(1, len(y)), max_features, leaf_size, 0.0, rng, None)
        builder = DepthFirstTreeBuilder(splitter, 2 * leaf_size, leaf_size, 0.0, len(y), 0.0)
        rows = []
        for index in indices:
            rng.seed(seeds[index])
            tree = tree_class(*arguments)
            builder.build(tree, X, y[:, None], counts[index].astype(float))
            rows.append(tree.predict(X_test)[:, 0])
        predictions[max_features, leaf_size] = np.array(rows)
    return predictions
