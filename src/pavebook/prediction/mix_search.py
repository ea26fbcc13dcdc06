"""Choose among mixes by the lower bound on their strength, and test that rule on real mixes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pavebook.prediction.model import QUANTILES
from pavebook.prediction.predictor import Predictor

PASSES = "passes"
FAILS = "falls short"
OUTSIDE = "outside the data"
CANDIDATE_COUNT = 5  # The batches that `rank_next_batches` compares.
NARROW_PASS_RATIO = 1.1  # A narrow pass has a lower bound under this times the requirement.
PROVEN_RESULT_COUNT = 10  # A mix with so many results, 95% of them passing, needs no prediction.


class MixSearch:
    """Evaluates mixes of one set of materials against a `required` strength, after any trials.

    `trials` has the inputs of the predictor `prior`, with each trial's `result`, the label of its
    `cast` and optionally its `date`. `series` labels, by index, the mixes to be evaluated that
    differ only in their water ratio, which must ascend.
    """

    def __init__(
        self, prior: Predictor, required: float, trials: pd.DataFrame, series: pd.Series
    ) -> None:
        self.prior = prior
        self.required = required
        self.trials = trials
        self.series = series
        # The prefix makes each evaluated mix a new batch, even if it repeats a trial's proportions.
        casts = "trial " + trials["cast"].astype(str)
        self.predictor = prior.with_trials(trials, trials["result"], "", casts, trials.get("date"))

    def evaluate(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return each row's `verdict` and, inside the data, its `predicted`, `lower` and `upper`.

        If a trial fell short and its own bound would still pass it, every bound is multiplied by
        the `reduction` that brings that one down to what the trial measured.
        """
        tests = self.trials.groupby([*X, "cast"], dropna=False)["result"].mean().reset_index()
        combined = self.predictor.predict(pd.concat([X, tests[list(X)]], ignore_index=True))
        bounds = combined["lower"].to_numpy()[len(X) :]
        is_false_pass = (tests["result"] < self.required) & (bounds >= self.required)
        reduction = min((tests["result"] / bounds)[is_false_pass], default=1.0)
        predictions = combined[: len(X)].set_axis(X.index)
        results = predictions[QUANTILES].mask(predictions["outside"]) * [1, reduction, 1]
        # The aggregates change with the ratio, so the predictor's constraint alone is not enough.
        medians = results["predicted"]
        results = results.mul(medians.groupby(self.series).cummin() / medians, axis=0)
        results["lower"] = results["lower"][::-1].groupby(self.series).cummax()
        conditions = [predictions["outside"], results["lower"] >= self.required]
        verdicts = np.select(conditions, [OUTSIDE, PASSES], FAILS)
        return results.assign(verdict=verdicts, reduction=reduction)

    def summarize_current_mixes(self, results: pd.DataFrame, test: dict) -> pd.DataFrame:
        """Return a row for each mix among `results`, under the index of its first `result`.

        It holds the mix's `predicted` and `lower` in the `test`, its record in that test (`count`,
        `passed`, `mean`), and whether it is `adequate` by either.
        """
        inputs = self.prior.data.X.columns.difference(list(test)).tolist()
        mixes = (
            results.index.to_series()
            .groupby([results[n] for n in inputs], dropna=False)
            .transform("first")
        )
        values = results["result"].where((results[list(test)] == pd.Series(test)).all(axis=1))
        table = values.groupby(mixes).agg(["count", "mean"])
        table["passed"] = (values >= self.required).groupby(mixes).sum()
        table = table.join(self.predictor.predict(results.loc[table.index].assign(**test)))
        is_predicted = (table["lower"] >= self.required) & (table["passed"] == table["count"])
        is_proven = (table["count"] >= PROVEN_RESULT_COUNT) & (
            table["passed"] >= 0.95 * table["count"]
        )
        return table.assign(adequate=is_proven | (is_predicted & ~table["outside"]))

    def rank_next_batches(
        self, X: pd.DataFrame, results: pd.DataFrame, cost: pd.Series
    ) -> pd.DataFrame:
        """Return the outcomes of casting each of a few rows of `X`, the most useful row first.

        Rows that are predicted to be strong enough are tried, or else those that might be.
        A row is given a weak, a median and a strong `result`: the middle of each third of its
        predictive distribution. `cost` is then the least that passes, and `saving` the row's mean
        gain on the current least, or on the dearest mix if none passes yet.
        """
        results = results[results["verdict"] != OUTSIDE].assign(cost=cost)
        cost = results["cost"]
        current = min(cost[results["verdict"] == PASSES], default=cost.max())
        front = results.loc[find_pareto_front(cost, -results["predicted"])]
        pool = X.loc[front.index.union(find_pareto_front(cost, -results["lower"]))].sort_index()
        possible = front[(front["cost"] <= current) & (front["upper"] >= self.required)]
        likely = possible[possible["predicted"] >= self.required]
        indices = likely.index if len(likely) else possible.index
        candidates = X.loc[indices[:: -(len(indices) // CANDIDATE_COUNT + 1)]]
        thirds = self.predictor.predict(candidates, coverage=2 / 3) if len(indices) else possible
        outcomes = []
        for (index, _), result in thirds[["lower", "predicted", "upper"]].stack().items():
            trial = X.loc[[index]].assign(result=result, cast="next")
            trials = pd.concat([self.trials, trial], ignore_index=True)
            verdicts = MixSearch(self.prior, self.required, trials, self.series).evaluate(pool)[
                "verdict"
            ]
            outcomes.append((index, result, cost[pool.index[verdicts == PASSES]].min()))
        table = pd.DataFrame(outcomes, columns=["row", "result", "cost"]).set_index("row")
        savings = (current - table["cost"].astype(float).fillna(current)).clip(lower=0)
        table["saving"] = savings.groupby("row").transform("mean")
        return table.sort_values("saving", ascending=False, kind="stable")


def find_pareto_front(first: pd.Series, second: pd.Series) -> pd.Index:
    """Return the rows that no other dominates, less being better, in order of `first`.

    >>> find_pareto_front(pd.Series([3, 1, 2, 4]), pd.Series([1, 5, 6, 1])).tolist()
    [1, 0]
    """
    ordered = second.iloc[np.lexsort([second, first])].astype(float)
    return ordered.index[ordered < ordered.cummin().shift(fill_value=np.inf)]


def backtest_pass_rule(held_out: pd.DataFrame, strengths: Sequence[float]) -> pd.DataFrame:
    """Score the rule on the `measured` and `lower` of each held-out `row`, in each `case`."""
    table = {}
    for required in strengths:
        for case, rows in held_out.groupby("case", sort=False):
            is_short = rows["measured"] < required
            passed = rows["lower"] >= required
            narrow = passed & (rows["lower"] < NARROW_PASS_RATIO * required)
            table[required, case] = {
                "Strong enough": 1 - is_short.mean(),
                "Passed": passed.mean(),
                "Short, of passes": is_short[passed].mean(),
                "Short, of narrow passes": is_short[narrow].mean(),
                "Results passed": rows["row"][passed].nunique(),
            }
    return pd.DataFrame.from_dict(table, orient="index").rename_axis(["MPa", "Case"])
