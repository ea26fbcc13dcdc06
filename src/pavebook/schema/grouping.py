"""Infer which columns form the groups, and which are typed only once for each block of rows."""

from itertools import groupby, pairwise

import numpy as np

from pavebook.schema.model import Role
from pavebook.schema.state import Guess, Inference
from pavebook.schema.studies import STUDY_SCHEMAS
from pavebook.schema.table import Column, fill_down
from pavebook.schema.vocabulary import QUANTITIES, Kind

LABEL_RANKING = [name for name, quantity in QUANTITIES.items() if quantity.role is Kind.LABEL]
MIN_LABELLED_SHARE = 0.75


def infer_fill_down(state: Inference) -> None:
    """Fill down a label typed only on each block's first row, and any input typed beside it."""
    labels = {*state.find(*LABEL_RANKING), *state.select(Role.GROUP)}
    patterns = [_mark_blanks(guess.column) for guess in labels if _starts_blocks(guess.column)]
    for guess in state.select(Role.INPUT, Role.GROUP, Role.METADATA):
        if patterns and not guess.entry.fill and _mark_blanks(guess.column) in patterns:
            guess.entry.fill = "down"


def infer_group(state: Inference) -> None:
    """Group by the highest-ranking label that divides the results, or by a study's material.

    Where there are both, the material is used if it is coarser and each label lies within one.
    """
    if any(guess.entry.role is Role.GROUP or guess.entry.group for guess in state.guesses):
        return
    labels = _find_label_columns(state)
    material = _find_material_columns(state)
    label_count = _count_combinations(labels)
    is_nested = (
        _count_combinations(material) < label_count == _count_combinations(labels + material)
    )
    if material and (is_nested or not labels):
        for guess in material:
            guess.entry.group = True
    else:
        for guess in labels:
            guess.entry.role = Role.GROUP


def _find_label_columns(state: Inference) -> list[Guess]:
    """Return the label column, with any column that qualifies it, as a year does an author."""
    result_counts = sum(np.isfinite(guess.column.numbers) for guess in state.select(Role.TARGET))
    for guess in state.find(*LABEL_RANKING):
        qualifiers = [
            g
            for g in state.guesses
            if g.quantity.joins == guess.quantity.name and g.column.varies and not g.has_stated_role
        ][:1]
        labels = np.repeat(_get_labels(guess), result_counts)
        given = labels[labels != ""]
        is_dividing = 1 < len(set(given)) + len(qualifiers) < len(given)
        is_usable = len(given) >= MIN_LABELLED_SHARE * len(labels) and not (
            guess.has_stated_role or guess.entry.group is False or guess.doubt
        )
        if (
            is_dividing
            and is_usable
            and (guess.quantity.name != "specimen" or _identifies_mixes(state, guess))
        ):
            return [guess, *qualifiers]
    return []


def _find_material_columns(state: Inference) -> list[Guess]:
    for study in STUDY_SCHEMAS.values():
        columns = state.find(*(study.variables[name].quantity for name in study.material))
        is_refused = any(
            g.entry.group is False or (g.is_named and g.entry.role is Role.IGNORE) for g in columns
        )
        if (
            len(columns) == len(study.material)
            and not is_refused
            and _count_combinations(columns) > 1
        ):
            return columns
    return []


def _identifies_mixes(state: Inference, specimen: Guess) -> bool:
    """Whether specimen labels are neither replicate numbers nor finer than the mixes."""
    inputs = [
        guess for guess in state.select(Role.INPUT) if guess.quantity.role is not Kind.CONDITION
    ]
    blocks = [label for label, _ in groupby(_get_labels(specimen))]
    return len(set(blocks)) == len(blocks) and not 1 < _count_combinations(inputs) < len(blocks)


def _count_combinations(guesses: list[Guess]) -> int:
    return len(set(zip(*map(_get_labels, guesses), strict=True)))


def _get_labels(guess: Guess) -> list[str]:
    return (fill_down(guess.column) if guess.entry.fill == "down" else guess.column).labels


def _mark_blanks(column: Column) -> list[bool]:
    return [cell == "" for cell in column.cells]


def _starts_blocks(column: Column) -> bool:
    # A blank in the last row alone is likelier to be an unlabelled mean.
    if "" not in column.cells[:-1] or column.cells[0] == "":
        return False
    blocks = [label for label, _ in groupby(filter(None, column.labels))]
    is_retyped = any(above and above == label for above, label in pairwise(column.labels))
    return len(set(blocks)) == len(blocks) and not is_retyped
