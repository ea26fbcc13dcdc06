"""Predict new materials from a Dataset, with intervals, warnings and trial batches."""

from copy import copy
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from pavebook.analysis.fitting import get_inner_levels
from pavebook.datasets.dataset import Dataset
from pavebook.datasets.public import CUBE, CUBE_PER_CYLINDER, mask_absent_aggregates
from pavebook.errors import UserError
from pavebook.models.gp import GroupedGPRegressor
from pavebook.prediction.batch_effects import MIN_DATE_COUNT, BatchEffects, is_register
from pavebook.prediction.domain import check_applicability_domain, compute_widening
from pavebook.prediction.model import QUANTILES, ModelDesign, clip_to_zero

MAX_RESIDUAL = 4  # In standard deviations, from what all the other results suggest.
MEDIAN_ABSOLUTE_RESIDUAL = 0.675  # Of a standard normal distribution.
LONG_REGISTER_BATCH_COUNT = 10  # From this many, one outlier no longer sets the usual scatter.
NEW_MIX_STD = 0.1  # Typical of the logarithm of an untested mix, for a material with trials.
# The range of a cube's strength over a cylinder's. EN 1992-1-1's classes have about 1.25.
CUBE_RATIO_RANGE = np.array([1.05, 1.25])
# For each status of a doubtful trial: the warning on its own row, and on those of its material.
TRIAL_WARNINGS = {
    "implausible": (
        "not used as a trial: it is far from any expected result, so check it and its unit",
        "an implausible trial of this material was left out",
    ),
    "contradicting": (
        "this trial contradicts the other results: check it",
        "this material's trials contradict one another or the data, so the interval is wider",
    ),
    "unusual": (
        "used as a trial, but unusually far from the expected result: check it",
        "this rests on a trial that is unusually far from the expected result",
    ),
}
NO_USABLE_TRIAL = "not predicted: every trial of this material is implausible, so check their unit"


class Predictor:
    """The model behind `pavebook predict`, fitted to `data`.

    It is a hierarchical Gaussian process, with a model of batch effects for a register. For a
    compressive strength, the median and the lower bound never rise with the water ratio, and the
    median never falls with age unless `data` is the user's own and shows that.

    The methods take a DataFrame with the columns of `data.X`, and one label for all rows or one
    for each: `materials`, whose rows share their trials; `batches`, which tell apart castings of
    the same mix proportions; and casting `dates`. An undated row gets the latest level.

    Parameters
    ----------
    data : Dataset
    seed : int
    known : bool
        Whether a material with the label of one of `data.groups` is that group, or a new one.

    Attributes
    ----------
    trials : DataFrame
        Each trial's `material`, whether it was `used`, and any `status` and `warning`.
    registers : dict
        The batch effects of each material whose trials are a register; under None, of dated `data`.

    Examples
    --------
    >>> from pavebook import load_dataset
    >>> data = load_dataset("strength", "example")
    >>> predictor = Predictor(data).with_trials(data.X[:1], [42.0])
    >>> list(predictor.predict(data.X[1:3]))
    ['predicted', 'lower', 'upper', 'outside', 'warning']
    """

    def __init__(self, data: Dataset, seed: int = 0, known: bool = False) -> None:
        self.data = data
        self.design = ModelDesign(data)
        self.registers: dict[str | None, BatchEffects] = {}
        self.trials = pd.DataFrame(columns=["material", "status", "used", "warning", "is_cube"])
        self._outlier_ratios: dict[int, tuple[float, float]] = {}
        self._levels = list(get_inner_levels(data))
        self._is_dated = data.dates is not None and data.dates.nunique() >= MIN_DATE_COUNT
        self._is_dated &= data.y.min() > 0
        self._register_materials: set[str] = set()
        self._mix_names: set[str] = set()
        self._prefix = ""
        materials = pd.Series("" if data.groups is None else data.groups, data.y.index, str)
        # Groups that are only mixes say nothing on how materials differ, so they nest inside one.
        if data.groups_are_mixes and not data.groups_are_materials:
            self._levels.insert(0, "name")
            self._mix_names = set(materials)
        X = data.X if self.design.weights_aggregates else data.X.fillna(data.X.median())
        rows = self._label_rows(X, materials, data.casts, data.dates).assign(measured=data.y)
        self._feature_range = self._compute_features(rows).agg(["min", "max"])
        self._is_pooled = (rows["material"] == "").all()
        self._measured = rows if self._levels or self._is_dated else rows[:0]
        self._prefix = "" if known else "(new) "
        self.model = self.design.make_regressor(seed).fit(*self._make_samples(rows))
        if self._is_dated:
            self._fit_register(None, rows, np.log(data.y).mean(), self.model)
            self.model = self.design.make_regressor(seed).fit(*self._make_samples(rows))

    def with_trials(
        self,
        X: pd.DataFrame,
        y: ArrayLike,
        materials: ArrayLike = "",
        batches: ArrayLike = "",
        dates: ArrayLike | None = None,
    ) -> Self:
        """Return a copy that is also conditioned on these results. Give a register in one call.

        A trial is left out if it is under half the lower bound of its 99% interval, or over twice
        the upper. One that only contradicts the others stays, as it may be the one that is right.
        """
        updated = copy(self)
        if not len(X):
            return updated
        rows = self._label_rows(X, materials, batches, dates).assign(measured=np.asarray(y, float))
        measured = rows["measured"]
        _, lower, upper = self._predict_rows(rows, 0.99)[QUANTILES].to_numpy().T
        is_positive = bool(self.model.scale_.knee)
        if is_positive:
            rows["used"] = measured.between(lower / 2, upper * 2, "right")
        else:  # Without a ratio scale, the margin is twice the interval's width.
            rows["used"] = measured.between(3 * lower - 2 * upper, 3 * upper - 2 * lower)
        is_outlier = pd.Series(False, rows.index)
        if len(used := rows[rows["used"]]):
            is_outlier[used.index] = updated._add_trials(used, is_positive)
        conditions = [~rows["used"], is_outlier, ~measured.between(lower, upper)]
        rows["status"] = np.select(conditions, list(TRIAL_WARNINGS), "")
        rows["warning"] = [TRIAL_WARNINGS.get(status, [""])[0] for status in rows["status"]]
        trials = rows[self.trials.columns].set_axis(X.index)
        updated.trials = pd.concat([self.trials, trials]) if len(self.trials) else trials
        return updated

    def predict(
        self,
        X: pd.DataFrame,
        materials: ArrayLike = "",
        batches: ArrayLike = "",
        dates: ArrayLike | None = None,
        coverage: float = 0.9,
    ) -> pd.DataFrame:
        """Return `predicted`, `lower`, `upper`, `outside` and `warning` for each row."""
        rows = self._label_rows(X, materials, batches, dates)
        if self._is_pooled:  # A source with no trial is the training source.
            rows["material"] = rows["material"].where(
                rows["material"].isin(self.trials["material"]), ""
            )
        results = self._predict_monotonic(rows, coverage)
        results["outside"] = results["reason"] != ""
        results["warning"] = ""
        for material, trials in self.trials.groupby("material"):
            selected = rows["material"] == material
            statuses = [status for status in TRIAL_WARNINGS if status in set(trials["status"])]
            results.loc[selected, "warning"] = "; ".join(TRIAL_WARNINGS[s][1] for s in statuses)
            if not trials["used"].any():
                results.loc[selected, [*QUANTILES, "warning"]] = *[np.nan] * 3, NO_USABLE_TRIAL
            # Trials of the other shape alone leave the ratio of the shapes uncertain.
            factors = CUBE_RATIO_RANGE / CUBE_PER_CYLINDER
            is_untested = selected & ~rows["is_cube"].isin(trials["is_cube"][trials["used"]])
            results.loc[is_untested & rows["is_cube"], ["lower", "upper"]] *= factors
            results.loc[is_untested & ~rows["is_cube"], ["upper", "lower"]] /= factors
        results["warning"] = (results["warning"] + "; " + results.pop("reason")).str.strip("; ")
        return clip_to_zero(results, self.data).set_axis(X.index)

    def check_domain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return each row's `reason` for being outside the data, or "", and its `distance`."""
        if self.design.weights_aggregates:
            X = X.mask(mask_absent_aggregates(X))
        return check_applicability_domain(self.data, X)

    def _add_trials(self, rows: pd.DataFrame, is_positive: bool) -> pd.Series:
        """Condition this predictor on `rows`, in place, and return which of them are outliers."""
        prior = copy(self)
        self.model = prior.model.with_trials(*self._make_samples(rows))
        self._measured = pd.concat([self._measured, rows], ignore_index=True)
        keys = self._compute_keys(rows)
        # A long register's batches may all differ more than published mixes do.
        residuals = pd.Series(self.model.surprises_[-len(rows) :], rows.index)
        scatter = residuals.groupby(rows["material"]).transform("median") / MEDIAN_ABSOLUTE_RESIDUAL
        is_long = (
            keys.groupby("material")["batch"].transform("nunique") >= LONG_REGISTER_BATCH_COUNT
        )
        is_outlier = residuals > MAX_RESIDUAL * scatter.clip(lower=1).where(is_long, 1)
        if not is_positive:
            return is_outlier

        self.registers = dict(self.registers)
        for material, results in keys[(rows["cast"] != "") | rows["date"].notna()].groupby(
            "material"
        ):
            if (
                results["date"].nunique() >= MIN_DATE_COUNT
                or is_register(results)
                and not self.data.stresses
            ):
                self._register_materials = self._register_materials | {material}
                features, target, groups = self._make_samples(results)
                means = results["measured"] / target * prior.model.predict(features, groups)
                self._fit_register(material, results, np.log(means), prior.model)
        if self.registers != prior.registers:
            self.model = prior.model.with_trials(*self._make_samples(rows))

        # An outlier's batch gets an interval that holds whether it or the other results are right.
        is_disputed = keys["batch"].isin(keys["batch"][is_outlier])
        if len(disputed := keys[is_disputed]):
            if not is_disputed.all():
                prior.model = prior.model.with_trials(*prior._make_samples(rows[~is_disputed]))
            views = np.c_[disputed["measured"], prior._predict_rows(disputed, 0.9)["predicted"]]
            ratios = views / self._predict_rows(disputed, 0.9)[["predicted"]].to_numpy()
            self._outlier_ratios = self._outlier_ratios | {
                batch: (ratios[indices].min(), ratios[indices].max())
                for batch, indices in disputed.groupby("batch").indices.items()
            }
        return is_outlier

    def _fit_register(
        self,
        material: str | None,
        rows: pd.DataFrame,
        log_means: ArrayLike,
        model: GroupedGPRegressor,
    ) -> None:
        def compute_covariance(tests: pd.DataFrame) -> np.ndarray:
            arguments = self._compute_features(tests), self._get_groups(tests)
            return model.compute_log_covariance(*arguments, is_prior=material is None)

        results = self._compute_keys(rows).assign(residual=np.log(rows["measured"]) - log_means)
        self.registers[material] = BatchEffects(results, compute_covariance)

    def _predict_monotonic(self, rows: pd.DataFrame, coverage: float) -> pd.DataFrame:
        """Bound each row by the measured mixes that differ from it only in the water ratio.

        Such a mix has an offset and a narrower interval of its own, which would otherwise be a
        spike in a sweep. Each is predicted under the row's own conditions, batch label and date.
        """
        if not (ratios := self.design.ratios):
            return self._predict_rows(rows, coverage)
        columns = [*self.data.X.columns.get_indexer(self.design.ratio_inputs), "name"]
        measured = self._measured[self._measured["material"].isin(rows["material"])]
        mixes = self._compute_keys(measured)[[*columns, "sweep"]].drop_duplicates()
        pairs = (
            self._compute_keys(rows).drop(columns=columns).reset_index().merge(mixes, on="sweep")
        )
        combined = pd.concat([rows, pairs], ignore_index=True)
        results = self._predict_rows(combined, coverage)
        values = self._compute_features(combined)[ratios].to_numpy()
        indices = pairs["index"].to_numpy()
        gaps = (values[len(rows) :] - values[indices]).round(9)
        quantiles = results[["predicted", "lower"]].to_numpy(copy=True)
        # Weaker mixes set a floor. Stronger ones then set a ceiling, so a conflict errs low.
        for bound, sign in (np.maximum, 1), (np.minimum, -1):
            selected = (sign * gaps >= 0).all(axis=1)
            bound.at(quantiles, indices[selected], quantiles[len(rows) :][selected])
        results[["predicted", "lower"]] = quantiles
        results["upper"] = results[QUANTILES].max(axis=1)
        return results[: len(rows)].copy()

    def _predict_rows(self, rows: pd.DataFrame, coverage: float) -> pd.DataFrame:
        """Return the QUANTILES, and the `reason` for any row's being outside the data."""
        keys = self._compute_keys(rows)
        X = self._get_inputs(rows)
        features = self._compute_features(rows)
        domain = self.check_domain(X)
        distance = domain["distance"]
        if ratios := self.design.ratios:
            # The lower bound's widening must not grow as the water ratio falls.
            largest = self._feature_range.loc["max", ratios]
            excess = (features[ratios] / largest - 1).clip(lower=0).sum(axis=1)
            distance = (
                self.check_domain(X.drop(columns=self.design.ratio_inputs))["distance"] + excess
            )
        widening = compute_widening(np.c_[distance, domain["distance"]])
        shortfalls = np.zeros(len(rows))
        if self.design.is_concrete and (age := self.design.age):
            # Before the earliest tested age, the process would level off. The gain curve falls.
            tested = self._compute_features(self._measured)[age].groupby(self._measured["material"])
            earliest = np.fmin(rows["material"].map(tested.min()), self._feature_range[age]["min"])
            shortfalls = np.minimum(features[age].to_numpy() - earliest.to_numpy(float), 0)
            features[age] -= shortfalls
        groups = self._get_groups(keys)
        quantiles = self.model.predict_quantiles(features, groups, coverage, widening)
        quantiles *= np.exp(shortfalls)[:, None]
        signs = np.c_[np.zeros(len(rows)), widening * [-1, 1]]
        for material, register in self.registers.items():
            selected = rows["material"].eq(material).to_numpy() | (material is None)
            effects, variances = register.predict_effects(keys)
            # The process's interval already holds some of a batch's scatter, unless it was fitted
            # to results without it.
            included = 0 if material is None else NEW_MIX_STD
            margins = stats.norm.ppf((1 + coverage) / 2) * (
                np.sqrt(variances + included**2) - included
            )
            if (is_cast := keys["mix"].isin(register.tests["mix"]).to_numpy()).any():
                quantiles[is_cast] = quantiles[is_cast, :1]
                margins[is_cast] = register.predict_margins(keys[is_cast], coverage)
            quantiles[selected] *= np.exp(effects[:, None] + signs * margins[:, None])[selected]
        for batch, (low, high) in self._outlier_ratios.items():
            selected = keys["batch"] == batch
            medians, lower, upper = quantiles[selected].T
            quantiles[selected, 1] = np.minimum(lower, medians * low)
            quantiles[selected, 2] = np.maximum(upper, medians * high)
        results = pd.DataFrame(quantiles, rows.index, QUANTILES).mul(rows["scale"], axis=0)
        return results.assign(reason=domain["reason"])

    def _label_rows(
        self, X: pd.DataFrame, materials: ArrayLike, casts: ArrayLike, dates: ArrayLike | None
    ) -> pd.DataFrame:
        """Return the inputs under integer column names, so that none can clash with a label's."""
        if missing := [name for name in self.data.X if name not in getattr(X, "columns", ())]:
            raise UserError(f"X must be a DataFrame with every training input; it lacks {missing}.")
        rows = pd.DataFrame(X[self.data.X.columns].to_numpy(float))
        columns: dict = {"material": materials, "cast": casts, "date": dates}
        for name, labels in columns.items():
            rows[name] = np.broadcast_to(np.asarray(labels, dtype=object), len(X))
        rows["date"] = pd.to_datetime(rows["date"]).dt.as_unit("us")
        rows["cast"] = rows["cast"].astype(str).fillna("")
        names = self._prefix + rows["material"].astype(str).fillna("")
        is_mix_name = names.isin(self._mix_names)
        rows["material"] = names.mask(is_mix_name, "")
        rows["name"] = names.where(is_mix_name & (not self._is_dated), "")
        rows["age"] = rows.get(self.data.X.columns.get_indexer([self.data.column("age")])[0], 0)
        rows["is_cube"] = np.asarray(X.get(CUBE, 0)) == 1
        rows["scale"] = np.where(rows["is_cube"] & (CUBE not in self.data.X), CUBE_PER_CYLINDER, 1)
        return rows

    def _compute_keys(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add hashes that identify each row's mix, batch and so on, alike in any table."""
        X = self._get_inputs(rows).round(6)
        conditions = X[list(self.data.conditions)]
        mix = pd.concat([X.drop(columns=conditions.columns), rows["material"].rename(None)], axis=1)
        # In a register, the process models each mix and `BatchEffects` its batches.
        cast = rows["cast"].mask(
            rows["material"].isin(self._register_materials) | self._is_dated, ""
        )
        parts = {
            "mix": [mix],
            "batch": [mix, rows[["cast", "date"]]],
            "test": [mix, rows[["cast", "date", "is_cube"]], conditions],
            "sweep": [mix.drop(columns=self.design.ratio_inputs), cast],
            "inner mix": [mix, cast],
            "inner specimen": [mix, cast, conditions.drop(columns=self.data.stresses)],
        }
        hashes = {
            name: pd.util.hash_pandas_object(pd.concat(frames, axis=1), index=False).astype(str)
            for name, frames in parts.items()
        }
        hashes["inner name"] = rows["name"].mask(rows["name"] == "", hashes["inner mix"])
        return rows.assign(**hashes)

    def _get_groups(self, keys: pd.DataFrame) -> np.ndarray:
        labels = keys[["material", *(f"inner {level}" for level in self._levels)]]
        return labels.mask(labels.eq("") & self._is_pooled).to_numpy(object)

    def _get_inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[list(range(self.data.X.shape[1]))].set_axis(self.data.X.columns, axis=1)

    def _compute_features(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.design.compute_features(self._get_inputs(rows))

    def _make_samples(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
        """Return features, target and groups, with the target freed of shape and batch effects."""
        keys = self._compute_keys(rows)
        target = rows["measured"] / rows["scale"]
        for material, register in self.registers.items():
            effects = register.predict_effects(keys)[0]
            target /= np.exp(effects * (rows["material"].eq(material) | (material is None)))
        return self._compute_features(rows), target, self._get_groups(keys)
