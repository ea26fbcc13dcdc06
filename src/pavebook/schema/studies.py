"""The papers' variables, from their descriptions in data/studies."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pavebook.errors import UserError
from pavebook.resources import get_project_root
from pavebook.schema.model import Role, Schema
from pavebook.schema.vocabulary import Kind, contains_phrase, get_quantity


@dataclass(frozen=True)
class Variable:
    """A column of a model's data. The contributors' page explains these fields."""

    name: str
    quantity: str = ""
    unit: str = ""
    possible: Sequence[float] = ()
    largest: Sequence[float] = ()
    fractions: float = 0
    printed_units: Sequence[str] = ()
    needs_unit: bool = False


@dataclass(frozen=True)
class StudySchema:
    """A paper's inputs and target, and the inputs that identify a material."""

    name: str
    inputs: list[Variable]
    target: Variable
    material: list[str]
    loader: str
    results: Sequence[str] = ()  # the quantities that a user's target may be

    @property
    def variables(self) -> dict[str, Variable]:
        """The inputs and the target, by name."""
        return {variable.name: variable for variable in (*self.inputs, self.target)}

    @property
    def quantities(self) -> set[str]:
        """The quantities of the variables."""
        return {variable.quantity for variable in self.variables.values()}


def _load_study(path: Path) -> StudySchema:
    document = tomllib.loads(path.read_text("utf-8"))
    document["inputs"] = [Variable(**entry) for entry in document["inputs"]]
    document["target"] = Variable(**document["target"])
    return StudySchema(path.stem, **document)


STUDY_SCHEMAS = {
    path.stem: _load_study(path) for path in sorted(get_project_root().glob("data/studies/*.toml"))
}


def get_study_schema(name: str) -> StudySchema:
    """Return the study of that name."""
    if name not in STUDY_SCHEMAS:
        raise UserError(f"There is no study called {name!r}. Choose {' or '.join(STUDY_SCHEMAS)}.")
    return STUDY_SCHEMAS[name]


def match_quantities(
    quantities: dict[str, str], variables: Sequence[Variable]
) -> dict[str, Variable]:
    """Map each variable to the one header that holds its quantity, or to the "effective" one."""
    matches = {}
    for variable in variables:
        headers = [header for header, name in quantities.items() if name == variable.quantity]
        headers = [h for h in headers if contains_phrase(h, "{preferred}")] or headers
        if len(headers) == 1:
            matches[headers[0]] = variable
    return matches


def map_study_variables(schema: Schema) -> dict[str, Variable]:
    """Return the variable of the schema's study for each header that takes its name and unit."""
    if not schema.study:
        return {}
    study = get_study_schema(schema.study)
    inputs = {
        h: schema.columns[h]
        for h in schema.get_headers(Role.INPUT)
        if schema.columns[h].type != "categorical"
    }
    variables = match_quantities(
        {h: e.quantity or "" for h, e in inputs.items() if e.rename is not False}, study.inputs
    )
    others = [entry for header, entry in inputs.items() if header not in variables]
    if len(variables) < len(study.inputs) and any(
        get_quantity(e.quantity).role is not Kind.CONDITION for e in others
    ):
        variables = {}  # This is another kind of table, so the paper's ranges need not fit.
    targets = {header: schema.columns[header] for header in schema.get_headers(Role.TARGET)}
    if all(
        e.rename is not False and e.quantity in (study.target.quantity, "result")
        for e in targets.values()
    ):
        variables |= dict.fromkeys(targets, study.target)
    return variables
