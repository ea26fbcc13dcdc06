"""Join a second file's columns to the variables of a reference `Dataset`."""

from dataclasses import replace

from pavebook.datasets.dataset import Dataset
from pavebook.schema.checks import get_possible_ranges
from pavebook.schema.diagnostics import Error, raise_error
from pavebook.schema.model import Context, Role, Schema
from pavebook.schema.options import get_stem
from pavebook.schema.studies import STUDY_SCHEMAS, Variable, match_quantities
from pavebook.schema.targets import VAGUE_RESULTS
from pavebook.schema.vocabulary import parse_test_setting
from pavebook.wording import join_items

# Two unlike columns can share one of these quantities, so they are joined on their headers alone.
GENERIC_QUANTITIES = {
    "",
    "ingredient",
    "property",
    "classification",
    "grading",
    "crack_size",
    "exposure_time",
}
COMPRESSIVE = {"compressive_strength", "unconfined_strength"}  # two names for one test
WATER_UNITS = ("kg/m³", "L/m³")
SIZE_TOLERANCE = 3.5  # 7-day results can be a third of the usual, and kgf/cm² is ten times MPa.


def make_context(reference: Dataset) -> Context:
    """Return what the reference says about a second file's columns."""
    columns = {}
    is_stacked = len(reference.schema.get_headers(Role.TARGET)) > 1
    for header, entry in reference.schema.columns.items():
        # The second file may have further ages, so its own headers decide what is stacked.
        is_open = is_stacked and entry.role is Role.TARGET and entry.quantity
        columns[header] = replace(entry, role=None) if is_open else entry
    return Context(
        columns, [reference.quantity(n).name for n in (reference.target, *reference.inputs)]
    )


def map_reference_variables(schema: Schema, reference: Dataset) -> dict[str, Variable]:
    """Return the reference's variable for each header, joined on header or else on quantity."""
    headers = schema.get_headers(Role.INPUT)
    variables = dict.fromkeys(
        schema.get_headers(Role.TARGET), _get_variable(reference, reference.target)
    )
    for name in reference.inputs:
        variable = _get_variable(reference, name)
        header = reference.headers.get(name, name)
        matches = [h for h in headers if h == header] or [
            h for h in headers if get_stem(h) == get_stem(header)
        ]
        is_specific = (
            variable.quantity not in GENERIC_QUANTITIES
            and [*reference.quantities.values()].count(variable.quantity) == 1
        )
        if not matches and is_specific:
            matches = list(
                match_quantities({h: schema.columns[h].quantity or "" for h in headers}, [variable])
            )
        for match in matches[:1]:
            variables[match] = variable
            schema.columns[match].type = (
                "categorical" if name in reference.categories else "numeric"
            )
    return variables


def check_same_test(rows: Dataset, reference: Dataset, quantity: str) -> None:
    """Refuse a second file whose target, of that `quantity`, is another test's result."""
    expected = reference.quantity(reference.target)
    names = {quantity, expected.name} - {each.name for each in VAGUE_RESULTS}
    if len(names) == 2 and names != COMPRESSIVE:
        raise_error(
            Error.OTHER_RESULT, rows.headers[rows.target], [reference.source], expected.meaning
        )

    def get_settings(data: Dataset) -> set[str]:
        labels = [name for name in data.conditions if name not in data.inputs]
        return {parse_test_setting(text) for text in (*set(data.result_headers), *labels)} - {""}

    known = get_settings(reference)
    if known and (others := get_settings(rows) - known):
        raise_error(
            Error.OTHER_SETTING, reference.source, sorted(others), join_items(sorted(known))
        )


def resolve_target_unit(rows: Dataset, reference: Dataset) -> str:
    """Return the target's unit. If only one table states it, the other's values must fit it."""
    stated_unit = rows.stated[rows.target]
    if bool(stated_unit) == bool(reference.unit):
        return reference.unit
    unit = stated_unit or reference.unit
    measured = rows.y.dropna()
    study = STUDY_SCHEMAS.get(reference.study)
    is_required = study and study.target.needs_unit and reference.origin in ("paper", "public")
    ratio = measured.median() / reference.y.median() if len(measured) else 1
    is_possible = not stated_unit or _fits_range(reference, unit)
    if (
        (is_required and len(measured))
        or not 1 / SIZE_TOLERANCE < ratio < SIZE_TOLERANCE
        or not is_possible
    ):
        raise_error(
            Error.UNSTATED_TARGET_UNIT,
            reference.source if stated_unit else rows.source,
            detail=unit,
        )
    return unit


def _fits_range(data: Dataset, unit: str) -> bool:
    ranges = get_possible_ranges(data.quantity(data.target).ranges, unit)
    return all(low <= data.y.median() <= high for low, high in ranges)


def _get_variable(reference: Dataset, name: str) -> Variable:
    unit = reference.units.get(name, "")
    quantity = reference.quantity(name).name
    study = STUDY_SCHEMAS.get(reference.study)
    if study and name in study.variables and study.variables[name].unit == unit:
        return study.variables[name]
    is_water = quantity == "water" and unit in WATER_UNITS
    return Variable(name, quantity, unit, printed_units=WATER_UNITS if is_water else ())
