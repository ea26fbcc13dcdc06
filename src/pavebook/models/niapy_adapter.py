"""Run any NiaPy algorithm through the signature of `pavebook.models.search`."""

from functools import partial

import numpy as np
from niapy.algorithms.basic import GreyWolfOptimizer, HarrisHawksOptimization, ga
from niapy.problems import Problem
from niapy.task import Task

from pavebook.models.search import Cost, CostRecorder, OptimizationResult


def minimize_niapy(
    algorithm_class: type,
    cost: Cost,
    bounds: np.ndarray,
    population_size: int,
    n_iterations: int,
    seed: int,
    **options: object,
) -> OptimizationResult:
    """Minimise with a NiaPy algorithm, which receives `options`. Bind it to get a `Search`.

    Examples
    --------
    >>> from niapy.algorithms.basic import BatAlgorithm
    >>> search = partial(minimize_niapy, BatAlgorithm)
    >>> result = search(lambda x: (x[:, 0] - 2) ** 2, np.array([[-5, 5]]), 20, 30, 0)
    >>> result.position.round(1)
    array([2.])
    """
    recorder = CostRecorder(cost)

    class RecordedProblem(Problem):
        def _evaluate(self, position: np.ndarray) -> float:
            # Some algorithms evaluate a position before they repair it.
            return recorder(position.clip(*bounds.T)[None])[0]

    class BudgetedTask(Task):
        def next_iter(self) -> None:
            # Harris hawks, among others, evaluates several positions for each individual. Counting
            # iterations in evaluations lets its schedule finish exactly when the budget does.
            self.iters = self.evals // population_size - 1

    task = BudgetedTask(
        RecordedProblem(len(bounds), *bounds.T),
        max_evals=population_size * (n_iterations + 1),
        max_iters=max(n_iterations, 1),
    )
    algorithm = algorithm_class(population_size=population_size, seed=seed, **options)
    algorithm.run(task)
    if algorithm.exception:  # Outside the main thread and process, `run` only stores it.
        raise algorithm.exception
    return recorder.get_result(population_size)


def _breed_offspring(
    population: np.ndarray, index: int, _rate: float, task: Task, rng: np.random.Generator
) -> np.ndarray:
    """Cross two tournament winners uniformly, then redraw one coordinate.

    NiaPy 2.7's `GeneticAlgorithm` discards the results of selection and crossover and keeps only
    that of `mutation`, which makes it a random walk. So this hook applies all three.
    """
    parents = [ga.tournament_selection(population, index, 2, None, rng).x for _ in range(2)]
    offspring = np.where(rng.random(task.dimension) < 0.5, *parents)
    return ga.uniform_mutation([offspring], 0, 0, task, rng)


NIAPY_OPTIMIZERS = {
    "Grey wolf": partial(minimize_niapy, GreyWolfOptimizer),
    # The discarded crossover is still called, and the default one is slow in high dimensions.
    "Genetic": partial(
        minimize_niapy,
        ga.GeneticAlgorithm,
        mutation=_breed_offspring,
        crossover=ga.two_point_crossover,
    ),
    "Harris hawks": partial(minimize_niapy, HarrisHawksOptimization),
}
