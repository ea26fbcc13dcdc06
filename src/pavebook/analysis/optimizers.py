"""Compare optimisers on the papers' two tuning problems, at an equal evaluation budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor

from pavebook.analysis.fitting import impute_median
from pavebook.analysis.grouping import check_choice, make_validation_splits
from pavebook.analysis.progress import show_progress
from pavebook.analysis.ranking import rank_models
from pavebook.datasets.dataset import Dataset
from pavebook.errors import UserError
from pavebook.models import search
from pavebook.models.baselines import choose_hidden_size
from pavebook.models.elm import ELMRegressor
from pavebook.models.forest_scores import ForestScores
from pavebook.models.niapy_adapter import NIAPY_OPTIMIZERS
from pavebook.models.parameters import sample_search_rows
from pavebook.models.pso_elm import PSOELMRegressor
from pavebook.parameters import validate_number, validate_parameters
from pavebook.plots.scores import plot_convergence
from pavebook.plots.style import add_unit, wrap_label

OPTIMIZERS: dict = {
    "PSO": search.minimize_pso,
    "Firefly": search.minimize_firefly,
    "Differential evolution": search.minimize_differential_evolution,
    **NIAPY_OPTIMIZERS,
    "Random search": search.minimize_random,
}
OBJECTIVES = {"ELM": "Training RMSE", "Random forest": "Inner CV RMSE"}
SEARCH_ROW_COUNT = 500
INNER_FOLD_COUNT = 3


@dataclass(frozen=True, eq=False)
class OptimizerComparison:
    """The result of `compare_optimizers`. In a notebook it displays as its `leaderboard`.

    Attributes
    ----------
    leaderboard : DataFrame
        A row for each model and optimiser, and one for the "Untuned" model. `Objective` is the
        mean final cost. The other columns are those of `rank_models`, from the held-out rows of
        all seeds: `RMSE`, its ratio to the model's lowest with a 95% interval, and a `Verdict`.
    predictions : DataFrame
        Held-out: `model`, `optimizer`, `seed`, `split`, `row`, `measured` and `predicted`.
    convergence : DataFrame
        The lowest cost so far, averaged over folds and seeds. A row for each model and optimiser,
        and a column for each iteration, labelled with the evaluations used.
    group_by : str
        The grouping that was held out, or "none".
    """

    leaderboard: pd.DataFrame
    predictions: pd.DataFrame
    convergence: pd.DataFrame
    group_by: str
    data: Dataset

    def plot_convergence(self, model: str = "ELM") -> Figure:
        """Plot each optimiser's `convergence` for `model`: "ELM" or "Random forest"."""
        check_choice("model", model, OBJECTIVES)
        return plot_convergence(
            self.convergence.T[model].rename(columns=lambda name: wrap_label(name, 14)),
            f"Iteration ({self.convergence.columns[0]} evaluations each)",
            add_unit(OBJECTIVES[model], self.data),
        )

    def __repr__(self) -> str:
        return repr(self.leaderboard)

    def _repr_html_(self) -> str:
        return self.leaderboard.to_html()


def compare_optimizers(
    data: Dataset,
    optimizers: Mapping[str, search.Search] = OPTIMIZERS,
    *,
    population_size: int = 20,
    n_iterations: int = 20,
    n_seeds: int = 5,
    folds: int = 3,
    group_by: str = "",
    n_hidden: int = 150,
    max_trees: int = 100,
    seed: int = 0,
) -> OptimizerComparison:
    """Tune an extreme learning machine (ELM) and a random forest with each optimiser.

    As in the papers, the optimisers minimise the ELM's training RMSE over its hidden weights, and
    the forest's inner cross-validated RMSE over three hyperparameters. They see at most 500 of a
    fold's training rows. The tuned model is fitted on all of them, and predicts the held-out rows.

    Parameters
    ----------
    data : Dataset
    optimizers : mapping of str to callable, optional
        By default PSO, firefly, differential evolution, grey wolf, genetic, Harris hawks and random
        search. Any NiaPy algorithm is `partial(minimize_niapy, AlgorithmClass)`.
    population_size, n_iterations : int
        Every run evaluates `population_size * (n_iterations + 1)` candidates.
    n_seeds : int
        The repeats of cross-validation, each with its own folds and optimiser seeds.
    folds, group_by
        As for `compare_models`. By default the strictest grouping is held out.
    n_hidden, max_trees : int
        The most hidden neurons (see `choose_hidden_size`) and the most trees.
    seed : int

    Returns
    -------
    OptimizerComparison

    Examples
    --------
    >>> from pavebook import load_dataset
    >>> data = load_dataset("strength", "example")
    >>> comparison = compare_optimizers(
    ...     data, population_size=5, n_iterations=1, n_seeds=1, folds=2, max_trees=10
    ... )
    >>> comparison.convergence.columns.tolist()
    [5, 10]
    >>> figure = comparison.plot_convergence("Random forest")
    """
    validate_parameters({name: value for name, value in locals().items() if name != "data"})
    validate_number("population_size", population_size, 5, number_type=Integral)
    if not optimizers or "Untuned" in optimizers:
        raise UserError(f"optimizers needs names other than 'Untuned'; got {list(optimizers)}.")
    jobs: list = []
    for repeat_seed in range(seed, seed + n_seeds):
        group_by, groups, splits = make_validation_splits(data, group_by, folds, 1, repeat_seed)
        for train, test in next(iter(splits.values())):
            jobs.append((repeat_seed, len(jobs), train, test))
    results = Parallel(-1, return_as="generator")(
        delayed(_run_split)(
            data, optimizers, population_size, n_iterations, n_hidden, max_trees, *job
        )
        for job in jobs
    )
    progress = show_progress(jobs, "Comparing optimisers")
    runs = pd.DataFrame(run for _, result in zip(progress, results, strict=True) for run in result)

    histories = runs.pop("history").dropna().apply(pd.Series)
    convergence = histories.groupby([runs["model"], runs["optimizer"]], sort=False).mean()
    convergence.columns = population_size * (convergence.columns + 1)
    predictions = runs.explode(["row", "measured", "predicted"], True).infer_objects()
    ranks = predictions.groupby("model").apply(
        lambda rows: rank_models(rows.assign(model=rows["optimizer"]), groups)
    )
    leaderboard = ranks.rename_axis(["model", "optimizer"]).filter(regex="RMSE|Ratio|^p$|Verdict")
    leaderboard.insert(0, "Objective", convergence.iloc[:, -1])
    group_by = group_by if "grouped" in splits else "none"
    return OptimizerComparison(leaderboard, predictions, convergence, group_by, data)


def _run_split(
    data: Dataset,
    optimizers: Mapping[str, search.Search],
    population_size: int,
    n_iterations: int,
    n_hidden: int,
    max_trees: int,
    seed: int,
    split: int,
    train: np.ndarray,
    test: np.ndarray,
) -> list[dict]:
    """Return a record for each model and optimiser: its history and held-out predictions."""
    inputs = impute_median(data.X, train).to_numpy(float)
    target = data.y.to_numpy(float)
    run_seed = seed + split
    n_hidden = choose_hidden_size(inputs[train], n_hidden)
    rows = train[sample_search_rows(len(train), SEARCH_ROW_COUNT, run_seed)]
    # The optimisers share this cache of trees. It changes no cost, only the time taken.
    scores = ForestScores(
        inputs[rows], target[rows], INNER_FOLD_COUNT, max_trees, seed=run_seed, n_jobs=1
    )

    def evaluate(
        model: str, optimizer: str, estimator: BaseEstimator, history: object = None
    ) -> dict:
        estimator.set_params(random_state=run_seed).fit(inputs[train], target[train])
        return {
            "model": model,
            "optimizer": optimizer,
            "seed": seed,
            "split": split,
            "row": test,
            "measured": target[test],
            "predicted": estimator.predict(inputs[test]),
            "history": getattr(estimator, "history_", history),
        }

    records = [
        evaluate("ELM", "Untuned", ELMRegressor(n_hidden)),
        evaluate("Random forest", "Untuned", RandomForestRegressor()),
    ]
    for name, minimize in optimizers.items():
        elm = PSOELMRegressor(
            n_hidden,
            population_size,
            n_iterations,
            search=minimize,
            search_rows=SEARCH_ROW_COUNT,
            n_jobs=1,
        )
        records.append(evaluate("ELM", name, elm))
        result = minimize(scores, scores.bounds, population_size, n_iterations, run_seed)
        forest = RandomForestRegressor(**scores.decode_position(result.position)._asdict())
        records.append(evaluate("Random forest", name, forest, result.history))
    return records
