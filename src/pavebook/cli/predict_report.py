"""What `pavebook predict` prints."""

import pandas as pd

from pavebook.prediction.answers import BatchPredictions
from pavebook.prediction.inputs import Batches

PREVIEW_ROW_COUNT = 12
MIN_COVERAGE = 0.8  # Of held-out results, for 90% intervals to be usable.


def print_prediction_report(
    result: BatchPredictions,
    batches: Batches,
    answers_by_line: pd.DataFrame,
    unit: str,
    factor: float,
) -> None:
    """Print the first predictions, the error to expect and the assumptions.

    `answers_by_line` is in `unit`, and `factor` converts the training data's unit to it.
    """
    data = batches.training
    is_predicted = answers_by_line["predicted"].notna()
    groups = "" if data.groups is None else f" in {data.groups.nunique()} groups"
    print(
        f"Learnt from {data.source}: {len(data.y)} rows{groups}.\n"
        f"{batches.rows.source}: {is_predicted.sum()} predicted, {result.trial_count} used as "
        f"trials, {(batches.problems != '').sum()} unusable.\n\n"
        f"Predictions of {data.meaning} and 90% intervals{unit and f', in {unit}'}:"
    )
    shown = answers_by_line[is_predicted | (answers_by_line["warning"] != "")]
    for line, *ages, predicted, lower, upper, warning in shown.head(PREVIEW_ROW_COUNT).itertuples():
        values = "" if pd.isna(predicted) else f"{predicted:g} ({lower:g} to {upper:g})"
        age = f", {ages[0]:g} days" if ages else ""
        print(f"  line {line}{age}:", f"{values}  {warning}".strip())
    if len(hidden := shown["warning"].iloc[PREVIEW_ROW_COUNT:]):
        print(f"  and {len(hidden)} more rows, {(hidden != '').sum()} of them with a warning")

    for basis, metrics in result.errors.items():
        print(f"\nError to expect, {basis}:")
        for case, row in metrics.iterrows():
            text = f"  {case}: RMSE {float(f'{row.RMSE * factor:.3g}'):g} {unit}".rstrip()
            if "Inside" in row:
                text += (
                    f"; {row.Inside:.0%} of results fell inside the interval and "
                    f"{row.Below:.0%} below the lower bound"
                )
                if row.Inside < MIN_COVERAGE:
                    text += "\n    These intervals miss too often to rely on."
            print(text)
    data_notes = () if data.origin in ("user", "example") else data.notes
    print("\nNotes:", batches.grouping, *result.notes, *batches.notes, *data_notes, sep="\n  - ")
