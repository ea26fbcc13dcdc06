"""`pavebook assign`: a table for each student, from seeds that only the teacher holds."""

import secrets
from pathlib import Path

import pandas as pd

from pavebook.assignment import answer_key, draw_coefficients, supplier_table
from pavebook.errors import UserError

# These are not in `answer_key`, which students call on their practice tables.
_MARKING_NOTES = {
    "Task 1: findings": "Additive falls as WC rises. A supplier's rows are not independent, and "
    "share one Absorption and Density, which have no effect but identify the supplier.",
    "Task 2: flaw": "Random k-fold cross-validation puts each supplier in both the training and "
    "the test rows. A fair test holds out whole suppliers.",
    "Task 3: flaw": "The R² values are for the training rows, which a forest can memorise. A fair "
    "test scores both models on the same held-out suppliers.",
    "Task 3: explanation": "The formula cannot follow a curved effect of fines, and trees can. "
    "Trees also fit noise and each supplier's offset, which does not help on a new supplier. "
    "The verdict follows the RMSE, which a few large errors can decide, not the count of wins.",
    "Task 4: flaw": "Drier mixes get more additive, so WC confounds the slope. A fair estimate "
    "allows for WC, the supplier and a curve in Fines.",
    "Task 4: laboratory test": "Vary only the dose, in replicate batches cast in random order.",
    "Task 5: advice": "Rely on the claims that hold, and use the model with the lower RMSE and its "
    "90% margin. The audit covers only these ranges of inputs, at 28 days, and 24 suppliers.",
}


def assign(directory: Path, student_count: int) -> None:
    """Write the students' tables and the teacher's key into a new `directory`."""
    # 128 bits resist a brute-force search. The key holds them in hex, which no spreadsheet rounds.
    seeds = {f"table-{index + 1:02}.csv": secrets.randbits(128) for index in range(student_count)}
    key = pd.DataFrame(
        {
            "Table": name,
            **answer_key(seed),
            "Effect of fines": "curved" if draw_coefficients(seed)[1] else "none",
            "Seed": hex(seed),
            **_MARKING_NOTES,
        }
        for name, seed in seeds.items()
    )
    try:
        directory.mkdir(parents=True)
        key.to_csv(directory / "key.csv", index=False, encoding="utf-8-sig")
        (directory / "tables").mkdir()
        for name, seed in seeds.items():
            supplier_table(seed).to_csv(directory / "tables" / name, index=False)
    except FileExistsError as error:
        raise UserError(
            f"{directory} exists. Name a new directory, so that no key is lost."
        ) from error
    except OSError as error:
        raise UserError(f"Cannot write to {directory}: {error.strerror}.") from error
    print(f"Wrote {directory}. Give each student one file from tables/, and keep key.csv private.")
