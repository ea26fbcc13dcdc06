"""Extra-trees ensemble, averaged with the Gaussian process's mean for new groups."""

import numpy as np
from sklearn.tree import ExtraTreeRegressor

FOLD_COUNT = 5
TREES_PER_FOLD = 10


class CrossFittedTrees:
    """A few trees for each fold of groups, fitted to the other folds.

    Together they are the ensemble, and by fold they give each row's `out_of_fold` prediction.
    """

    def __init__(self, inputs: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        self.is_logarithmic = y.min() > 0
        values = np.log(y) if self.is_logarithmic else y
        self.center = values.mean()
        self.std = values.std() or 1.0
        target = _quantize((values - self.center) / self.std)
        random = np.random.RandomState(seed)
        folds = random.permutation(groups.max() + 1)[groups] % FOLD_COUNT
        self.trees: list[ExtraTreeRegressor] = []
        self.out_of_fold = np.zeros(len(y))
        for fold in np.unique(folds):
            test = folds == fold
            train = ~test | test.all()
            for _ in range(TREES_PER_FOLD):
                tree = ExtraTreeRegressor(random_state=random)
                tree.fit(_quantize(inputs[train]), target[train], check_input=False)
                self.trees.append(tree)
            self.out_of_fold[test] = self.predict(inputs[test], -TREES_PER_FOLD)

    def predict(self, inputs: np.ndarray, start: int = 0) -> np.ndarray:
        """Average `trees[start:]`. A mean of logarithms would be biased low where they disagree."""
        inputs = _quantize(inputs)
        values = np.array([tree.predict(inputs, check_input=False) for tree in self.trees[start:]])
        values = self.center + self.std * values
        return np.mean(np.exp(values) if self.is_logarithmic else values, axis=0)


def _quantize(values: np.ndarray) -> np.ndarray:
    """Round, so that sums are exact and no tie between splits depends on the units or the CPU."""
    return (np.round(values * 4096) / 4096).astype(np.float32, order="C")
