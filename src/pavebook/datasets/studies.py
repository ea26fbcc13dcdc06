"""The papers' studies: their variables, groups and example tables."""

from pathlib import Path
from typing import Literal

import pandas as pd

from pavebook.datasets.dataset import Dataset
from pavebook.resources import get_project_root
from pavebook.schema.studies import STUDY_SCHEMAS, StudySchema, get_study_schema


class Study(StudySchema):
    """A study's schema, with the methods that build its datasets."""

    @property
    def input_names(self) -> list[str]:
        return [variable.name for variable in self.inputs]

    @property
    def units(self) -> dict[str, str]:
        return {name: variable.unit for name, variable in self.variables.items() if variable.unit}

    @property
    def group_rule(self) -> str:
        return "the same " + " and ".join(self.material)

    @property
    def example(self) -> Path:
        """Its synthetic table."""
        return get_project_root() / "data" / f"{self.name}-example.csv"

    def groups(self, X: pd.DataFrame) -> pd.Series:
        """Label each row with its material."""
        values = X[self.material].itertuples(index=False)
        labels = [" / ".join(f"{value:.10g}" for value in row) for row in values]
        return pd.Series(labels, index=X.index, name="group")

    def dataset(
        self, table: pd.DataFrame, origin: Literal["paper", "public", "example"], source: str
    ) -> Dataset:
        """Return a table with the paper's names and units as a Dataset."""
        X = table[self.input_names].astype(float).reset_index(drop=True)
        return Dataset(
            X=X,
            y=table[self.target.name].astype(float).reset_index(drop=True),
            groups=self.groups(X),
            study=self.name,
            origin=origin,
            source=source,
            units=self.units,
            group_rule=self.group_rule,
            groups_are_materials=True,
            quantities={name: variable.quantity for name, variable in self.variables.items()},
        )


STUDIES = {name: Study(**vars(schema)) for name, schema in STUDY_SCHEMAS.items()}


def get_study(name: str) -> Study:
    """Return the study of that name."""
    return STUDIES[get_study_schema(name).name]
