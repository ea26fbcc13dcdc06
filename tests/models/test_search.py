from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from niapy.algorithms.basic import GreyWolfOptimizer, HarrisHawksOptimization

from pavebook.models.firefly import Fireflies
from pavebook.models.niapy_adapter import NIAPY_OPTIMIZERS, minimize_niapy
from pavebook.models.search import (
    minimize_differential_evolution,
    minimize_firefly,
    minimize_pso,
    minimize_random,
)
from pavebook.models.swarm import ParticleSwarm

METAHEURISTICS = [
    minimize_pso,
    minimize_firefly,
    minimize_differential_evolution,
    *NIAPY_OPTIMIZERS.values(),
]
SEARCHES = [*METAHEURISTICS, minimize_random]


class ConstantGenerator:
    """A random generator that always draws the same number."""

    def __init__(self, value):
        self.value = value

    def random(self, shape):
        return np.full(shape, self.value)


def compute_sphere(positions):
    return ((positions - 1) ** 2).sum(axis=1)


def make_two_particle_swarm(**options):
    swarm = ParticleSwarm([(-10, 10)], 2, **options)
    swarm.positions[:] = [[1], [4]]
    swarm.velocities[:] = [[1], [-1]]
    swarm.rng = ConstantGenerator(0.5)
    return swarm


def test_particle_swarm_matches_two_manual_steps():
    swarm = make_two_particle_swarm()
    swarm.tell([1, 16])  # The cost is x², so the best is at 1.
    # v = 0.9 × 1 = 0.9, and v = 0.9 × -1 + 2 × 0.5 × (1 - 4) = -3.9
    assert swarm.ask()[:, 0] == pytest.approx([1.9, 0.1])
    swarm.tell([3.61, 0.01])
    # v = 0.81 + 0.5 × (1 - 1.9) + (0.1 - 1.9) = -1.44, and v = 0.9 × -3.9 = -3.51
    assert swarm.ask()[:, 0] == pytest.approx([0.46, -3.41])
    assert swarm.best_position == pytest.approx([0.1])


def test_max_speed_limits_velocity():
    swarm = make_two_particle_swarm(max_speed=0.1)
    swarm.tell([1, 16])
    assert swarm.ask()[:, 0] == pytest.approx([1.9, 2.0])


def test_batch_size_one_updates_global_best_after_each_particle():
    swarm = make_two_particle_swarm(batch_size=1)
    swarm.tell([1, 16])
    assert swarm.ask()[:, 0] == pytest.approx([1.9])
    swarm.tell([0.5])
    assert swarm.ask()[:, 0] == pytest.approx([4 - 0.9 + (1.9 - 4)])


def test_fireflies_match_two_manual_steps():
    fireflies = Fireflies([(0, 10)], 2)
    fireflies.unit_positions[:] = [[0.2], [0.7]]
    fireflies.rng = ConstantGenerator(0.75)  # a step of +0.05
    fireflies.tell([1, 2])
    # 0.7 + exp(-0.25) × (0.2 - 0.7) + 0.05 = 0.36060
    assert fireflies.ask()[:, 0] == pytest.approx([2.5, 3.6060], abs=1e-4)
    fireflies.tell([3, 2])
    # 0.25 + exp(-0.1106²) × 0.1106 + 0.05 = 0.40926
    assert fireflies.ask()[:, 0] == pytest.approx([4.0926, 4.1060], abs=1e-4)
    assert (fireflies.best_position[0], fireflies.best_cost) == (2, 1)


def test_fireflies_move_when_costs_are_equal():
    fireflies = Fireflies([(0, 1)] * 3, 5, random_state=0)
    before = fireflies.ask()
    fireflies.tell(np.ones(5))
    assert (fireflies.ask() != before).any(axis=1).all()


@pytest.mark.parametrize("search", SEARCHES)
@given(
    st.lists(st.tuples(st.floats(-50, 50), st.floats(0.1, 50)), min_size=1, max_size=4),
    st.integers(0, 1000),
)
def test_search_respects_bounds_and_budget_and_returns_best(search, ranges, seed):
    bounds = np.cumsum(ranges, axis=1)
    batches = []

    def record_costs(positions):
        batches.append(positions.copy())
        return compute_sphere(positions)

    result = search(record_costs, bounds, 6, 4, seed)
    evaluated = np.concatenate(batches)
    assert len(evaluated) == 6 * 5 and len(result.history) == 5
    assert ((evaluated >= bounds[:, 0] - 1e-12) & (evaluated <= bounds[:, 1] + 1e-12)).all()
    assert (
        compute_sphere(result.position[None])[0]
        == result.history[-1]
        == compute_sphere(evaluated).min()
    )
    assert result.history[0] == compute_sphere(evaluated[:6]).min()


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("n_iterations", [0, 1, 4])
def test_search_uses_whole_budget_on_constant_cost(search, n_iterations):
    result = search(lambda x: np.ones(len(x)), np.array([[0.0, 1.0]] * 2), 5, n_iterations, 0)
    assert result.history.tolist() == [1] * (n_iterations + 1)


def test_minimize_niapy_finishes_iteration_schedule_with_budget():
    progress = []

    class ObservedHawks(HarrisHawksOptimization):
        def run_iteration(self, task, *state, **params):
            progress.append((task.iters + 1) / task.max_iters)
            return super().run_iteration(task, *state, **params)

    minimize_niapy(ObservedHawks, compute_sphere, np.array([[-5.0, 5.0]] * 3), 10, 40, 0)
    assert len(progress) < 30  # Each iteration evaluates more than 10 positions.
    assert progress[0] == 1 / 40 and progress[-1] >= 38 / 40


def test_minimize_niapy_raises_cost_error_in_worker_thread():
    with ThreadPoolExecutor(1) as executor, pytest.raises(ZeroDivisionError):
        arguments = (GreyWolfOptimizer, lambda x: 1 / 0, np.array([[0.0, 1.0]]), 5, 1, 0)
        executor.submit(minimize_niapy, *arguments).result()


@pytest.mark.parametrize("search", METAHEURISTICS)
def test_search_beats_random_search_on_sphere(search):
    def compute_median_cost(search):
        bounds = np.tile([-5.0, 5.0], (6, 1))
        return np.median(
            [search(compute_sphere, bounds, 15, 40, seed).history[-1] for seed in range(5)]
        )

    assert compute_median_cost(search) < compute_median_cost(minimize_random) / 2
