"""What is assumed of a file's rows so that the training data can predict them, or why it cannot."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.public import CUBE, CUBE_PER_CYLINDER, INGREDIENTS, mask_absent_aggregates
from pavebook.errors import UserError
from pavebook.schema.vocabulary import Kind, contains_phrase
from pavebook.wording import join_items

PUBLIC_AGE = 28  # days, of the public mixes that have the paper's variables
MAX_TRAPPED_AIR = 3  # % of the volume, in concrete with no air-entraining agent
RECIPE = (
    "Portland cement, effective water, natural and recycled coarse aggregate and sand in kg/m³, "
    "with the age. If an aggregate is split by size, add its columns into one"
)
# The most that is usually replaced, in %. A column with no unit that stays below it could be that.
MAX_PERCENTAGES = {"Recycled coarse": 100, "Fly ash": 50, "Slag": 70, "Silica fume": 15}


@dataclass
class Assumptions:
    """The inputs of `rows` in `X`, each row's `problems` and `remarks`, and general `notes`."""

    training: Dataset
    rows: Dataset
    X: pd.DataFrame
    problems: pd.DataFrame
    remarks: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)

    def apply(self) -> None:
        """Make the assumptions that the training data calls for."""
        is_public = self.training.origin in ("paper", "public")
        is_recipe = is_public and bool(self.training.column("cement"))
        for name in self.rows.inputs.keys() - self.training.inputs.keys():
            self._check_extra_input(name, is_public, is_recipe)
        if is_recipe:
            self._complete_recipe()
        elif is_public and CUBE in self.training.X:
            self._complete_public_mix()
        elif not is_public:
            self._match_own_data()

    def _check_extra_input(self, name: str, is_public: bool, is_recipe: bool) -> None:
        """Stop at an input that may change the result, but that the training data lacks."""
        header = self.rows.headers.get(name, name)
        quantity = self.rows.quantity(name)
        values = self.rows.X[self.rows.inputs[name]].dropna().drop_duplicates()
        self.problems = self.problems.drop(columns=header, errors="ignore")
        is_redundant = quantity.name.endswith("_ratio") or (
            quantity.name == "recycled_share" and "Recycled coarse" in self.rows.X
        )
        if (
            quantity.name in ("age", "shape")
            or is_redundant
            or name in find_material_types(self.rows, self.training)
        ):
            return
        if is_recipe and quantity.name == "recycled_share" and values.any(axis=None):
            raise UserError(f'"{header}" reads as a percentage, but a recipe is {RECIPE}.')
        if is_public and quantity.name == "air_content" and values.max(axis=None) > MAX_TRAPPED_AIR:
            raise UserError(
                f'"{header}" is above {MAX_TRAPPED_AIR}%, so it is entrained, which '
                f"{self.training.source} does not record. If all rows and trials have about the "
                "same air, --ignore the column."
            )
        is_added = (quantity.is_amount or not quantity.name) and (is_recipe or not is_public)
        reasons = (
            len(values) > 1 and (quantity.role is Kind.CONDITION or not is_public),
            values.any(axis=None) and (is_added or quantity.name.endswith("cycles")),
        )
        if any(reasons):
            recipe = f" A recipe is {RECIPE}." if is_recipe else ""
            raise UserError(
                f'"{header}" may change the results in {self.rows.source}, but '
                f"{self.training.source} cannot show its effect.{recipe} Learn from data that has "
                "it or, if it has no effect, --ignore the column."
            )
        self.notes.append(f'"{header}" plays no part, since {self.training.source} lacks it.')

    def _complete_recipe(self) -> None:
        """Take an ingredient with no column to be absent, and check that each row is 1 m³."""
        absent = [name for name in INGREDIENTS if name not in self.rows.X]
        self.X[absent] = 0.0
        for name, maximum in MAX_PERCENTAGES.items():
            if not self.rows.stated.get(name) and 0 < self.X[name].max() <= maximum:
                raise UserError(
                    f'"{self.rows.headers[name]}" has no unit, and could be in kg/m³ or in %. '
                    "If it is a mass, state (kg/m³). If not, work out its mass and that of what it "
                    "replaces."
                )
        total = self.X[list(INGREDIENTS)].sum(axis=1, skipna=False)
        message = total.map("the recipe adds up to {:.0f} kg, and 1 m³ weighs about 2300".format)
        self.problems["total"] = message.where((total < 1500) | (total > 3000), "")
        self.remarks["total"] = message.where((total < 2000) | (total > 2700), "")
        self.notes.append("Water means effective water: all of it, less what aggregates absorb.")
        if absent:
            self.notes.append(
                f"Taken to be absent, having no column: {join_items(absent).lower()}."
            )
        if self.rows.days is None:
            self.X["Age"] = PUBLIC_AGE
        is_zero = (self.X[["Cement", "Water", "Age"]] == 0).any(axis=1)
        self.problems["zero"] = np.where(is_zero, "cement, water and age must be above zero", "")
        self._assume_age_and_shape()
        if self.X[CUBE].any():
            self.notes.append(
                f"A cube is taken to read {CUBE_PER_CYLINDER} times a cylinder, as 150 mm cubes "
                "do in this data. Trials on your own cubes correct that."
            )

    def _complete_public_mix(self) -> None:
        """Require no property of an absent aggregate, and only the public mixes' age."""
        is_absent = mask_absent_aggregates(self.X).rename(columns=self.rows.headers)
        self.problems = self.problems.mask(is_absent.reindex_like(self.problems) == 1, "")
        # About 1050 kg of coarse aggregate would then come with under 125 kg of water.
        message = "AC is high for this WC: check that it counts coarse aggregate alone, no sand"
        self.remarks["AC"] = np.where(self.X["AC"] > 8.5 * self.X["WC"], message, "")
        self._require_age(PUBLIC_AGE, f"For other ages give a recipe: {RECIPE}")
        self._assume_age_and_shape()

    def _match_own_data(self) -> None:
        """Require the training data's age and specimen shape, if it has only one."""
        source = self.training.source
        days = self.training.days
        if days is None and self.rows.days is not None:
            self._require_age(PUBLIC_AGE, f"That is assumed: add a column Age to {source}")
            self.notes.append(f"{source} states no age, and is taken to be at {PUBLIC_AGE} days.")
        elif days is not None and days.nunique() == 1:
            self._require_age(days[0], "Add results at other ages to it")
        shapes = set(self.training.labels.get("shape", ()))
        if shapes in ({"cube"}, {"cylinder"}):
            (shape,) = shapes
            message = f"it is no {shape}, and {source} holds only {shape}s"
            self.problems["shape"] = np.where(
                self.rows.labels["shape"].isin([shape, ""]), "", message
            )

    def _require_age(self, days: float, remedy: str) -> None:
        if self.rows.days is not None:
            message = f"the training data is only for {days:g} days. {remedy}"
            self.problems["age"] = np.where(
                np.isclose(self.rows.days, days, atol=0.01), "", message
            )

    def _assume_age_and_shape(self) -> None:
        if self.rows.days is None:
            self.notes.append(
                f"No age is given, so every row is assumed to be at {PUBLIC_AGE} days."
            )
        shapes = self.rows.labels["shape"]
        self.X[CUBE] = shapes.map({"cube": 1.0, "cylinder": 0.0, "": 0.0})
        message = 'the shape is "' + shapes + '", and must be cube or cylinder'
        self.problems["shape"] = message.where(self.X[CUBE].isna(), "")
        if (shapes == "").all():
            self.notes.append('Results are for cylinders. For cubes, say so in a column "Shape".')
        else:
            self.remarks["shape"] = np.where(
                shapes == "", "no shape is given, so a cylinder is assumed", ""
            )


def find_material_types(rows: Dataset, training: Dataset) -> list[str]:
    """Return the categorical inputs that tell types of cement or aggregate apart."""
    extra = [name for name in rows.categories if name not in training.inputs]
    return [n for n in extra if contains_phrase(n, "{binder}|cement|{aggregate}|rca|sand")]
