"""Compare a paper's numbers and claims with reproduced values, and assign each a verdict."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.papers import load_printed_values

MIN_REPEAT_COUNT = 5
_REDUCED_BUDGET_NOTE = "This run used too few repeats or too small an optimiser budget to judge it."
# For each bounded metric, a transform to an unbounded scale, and its inverse.
_METRIC_TRANSFORMS = {
    "RMSE": (np.log, np.exp),
    "MAE": (np.log, np.exp),
    "r²": (special.logit, special.expit),
    "R": (np.arctanh, np.tanh),
}


def compute_prediction_interval(repeats: ArrayLike, quantity: str = "") -> tuple[float, float]:
    """Return the 95% prediction interval for one more repeat, widened to the range of `repeats`.

    If `quantity` names a bounded metric, the interval is computed on an unbounded scale, so that
    it stays within the bounds.

    >>> np.round(compute_prediction_interval([1, 2, 3, 4, 5]), 2)
    array([-1.81,  7.81])
    >>> np.round(compute_prediction_interval([1, 2, 3, 4, 5], "RMSE"), 2)
    array([ 0.38, 18.  ])
    """
    values = np.asarray(repeats, dtype=float)
    words = re.findall(r"\w+", quantity)
    transforms = filter(None, map(_METRIC_TRANSFORMS.get, words))
    transform, inverse = next(transforms, (np.asarray, np.asarray))
    transformed = transform(values)
    scale = transformed.std(ddof=1) * np.sqrt(1 + 1 / values.size)
    offsets = scale * stats.t.ppf([0.025, 0.975], values.size - 1)
    low, high = inverse(transformed.mean() + offsets)
    return float(min(low, *values)), float(max(high, *values))


class Ledger:
    """Collects a notebook's verdicts. It returns no entries unless `data` is a paper's dataset.

    A scalar reproduced value is treated as deterministic. An array holds repeats over seeds or
    splits. It is judged only if it has five or more, and the optimisers had their full budget.

    Parameters
    ----------
    data : Dataset
    parameters : dict, optional
        The notebook's `globals()`, from which the optimisers' budgets are read.
    """

    def __init__(self, data: Dataset, parameters: Mapping[str, Any] | None = None) -> None:
        self.paper = data.study if data.is_paper else ""
        self._printed = load_printed_values(self.paper) if self.paper else {}
        self._entries: list[dict[str, Any]] = []
        self._has_full_budget = all(
            low <= (parameters or {}).get(name, low) <= high
            for name, low, high in _flatten_table(self._printed.get("settings", {}))
        )

    def printed(self, *keys: str) -> list[tuple[Any, ...]]:
        """Return a table of `data/STUDY-printed.toml` as rows: the nested keys, then the value."""
        table = self._printed
        for key in keys:
            table = table[key] if self._printed else {}
        return _flatten_table(table)

    def number(
        self,
        item: str,
        quantity: str,
        printed: str,
        ours: ArrayLike,
        note: str = "",
        recovered: bool = False,
    ) -> None:
        """Judge a printed number. `printed` is a string, so that its precision is known.

        `recovered` marks a number that was used to identify the rows, split or hyperparameters.
        """
        values = np.asarray(ours, dtype=float)
        expected = float(printed)
        decimals = -int(Decimal(printed).as_tuple().exponent)
        tolerance = 0.5 * 10.0**-decimals * (1 + 1e-6)
        median = np.median(values)
        estimates = {"reproduced": median}
        if self._has_reduced_budget(values):
            verdict = "untestable"
            reason = ""
            note = _REDUCED_BUDGET_NOTE
        elif np.all(abs(values - expected) <= tolerance):
            verdict = "exact"
            reason = "Equal to the printed digits."
        elif values.ndim == 0:
            verdict = "differs"
            reason = "The value is deterministic."
        else:
            low, high = compute_prediction_interval(values, quantity)
            verdict = "consistent" if low - tolerance <= expected <= high + tolerance else "differs"
            reason = f"The prediction interval is from {values.size} repeats."
            estimates |= {"low": low, "high": high}
        if verdict == "differs":
            direction = "higher" if median > expected else "lower"
            note = f"Ours is {_format_number(abs(median - expected))} {direction}. {note}"
        elif recovered:
            note += " Used for recovery."
        note = note.strip()
        self._add_entry(
            item,
            quantity,
            verdict,
            f"{reason} {note}",
            printed=printed,
            remark=note,
            recovered=recovered,
            **{name: f"{value:z.{decimals}f}" for name, value in estimates.items()},
        )

    def claim(
        self,
        item: str,
        claim: str,
        evidence: str,
        ours: ArrayLike,
        above: float = -np.inf,
        below: float = np.inf,
        note: str = "",
    ) -> None:
        """Judge a claim by whether the median of `ours` lies strictly between `above` and `below`.

        `evidence` names the statistic in `ours`. The entry states it, the limits and the median.
        """
        values = np.asarray(ours, dtype=float)
        limits = {"above": above, "below": below}.items()
        rule = " and ".join(f"{side} {limit:g}" for side, limit in limits if np.isfinite(limit))
        if not rule:
            raise ValueError(f"`above` or `below` must be finite; got {above}, {below}")
        if self._has_reduced_budget(values):
            self.untestable(item, claim, _REDUCED_BUDGET_NOTE)
            return
        median = np.median(values)
        passes = (above < values) & (values < below)
        if values.ndim == 0:
            outcome = "holds" if passes else "does not hold"
            subject = "Ours"
        else:
            outcome = f"holds in {passes.sum()} of {passes.size}"
            subject = "Our median"
        verdict = "consistent" if above < median < below else "differs"
        note = f"{evidence} must be {rule}. {subject} is {_format_number(median)}. {note}"
        self._add_entry(item, claim, verdict, note, reproduced=outcome)

    def judge_claims(self, **statistics: ArrayLike) -> None:
        """Call `claim` for each keyword, with the arguments in `[claims.KEYWORD]` of the file."""
        if self.paper:
            for key, values in statistics.items():
                self.claim(ours=values, **self._printed["claims"][key])

    def untestable(self, item: str, quantity: str, reason: str, printed: str = "claimed") -> None:
        """Record a claim, or a printed number, that cannot be checked."""
        self._add_entry(item, quantity, "untestable", reason, printed=printed)

    def pop_entries(self) -> list[dict[str, Any]]:
        """Remove and return the entries added since the last call."""
        entries = self._entries
        self._entries = []
        return entries if self.paper else []

    def _has_reduced_budget(self, values: np.ndarray) -> bool:
        return values.ndim > 0 and (values.size < MIN_REPEAT_COUNT or not self._has_full_budget)

    def _add_entry(self, item: str, quantity: str, verdict: str, note: str, **fields: Any) -> None:
        entry = {
            "paper": self.paper,
            "item": item,
            "quantity": quantity,
            "printed": "claimed",
            **dict.fromkeys(["reproduced", "low", "high"], ""),
            "verdict": verdict,
            "note": note.strip(),
            "recovered": False,
        }
        self._entries.append(entry | fields)


def _flatten_table(node: Any) -> list[tuple[Any, ...]]:
    if isinstance(node, dict):
        return [(key, *row) for key, value in node.items() for row in _flatten_table(value)]
    return [tuple(node) if isinstance(node, list) else (node,)]


def _format_number(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")
