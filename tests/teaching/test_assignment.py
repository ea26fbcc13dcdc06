"""The assignment's tables, key and notebook agree, and a fair audit recovers the key."""

import hashlib
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from pavebook import Page
from pavebook.analysis.metrics import compute_rmse
from pavebook.assignment import INPUTS, answer_key, supplier_table
from pavebook.cli.assign import assign
from pavebook.errors import UserError
from pavebook.publishing.chapters import has_tag, read_chapter
from pavebook.resources import get_project_root

CLAIMS = ["Claim 1", "Claim 2", "Claim 3"]


@pytest.fixture(autouse=True)
def use_sequential_backend():
    with joblib.parallel_config(backend="sequential"):
        yield


def audit_table(table):
    """Return a fair audit's verdicts and estimates, by the key's column names."""
    X = table[INPUTS]
    y = table["Strength"]
    suppliers = table["Supplier"]
    folds = list(GroupKFold(4).split(X, groups=suppliers))
    forest = RandomForestRegressor(30, random_state=0)
    claimed = compute_rmse(
        y, cross_val_predict(forest, X, y, cv=KFold(4, shuffle=True, random_state=0))
    )
    forest_error = abs(y - cross_val_predict(forest, X, y, cv=folds))
    formula_error = abs(y - np.exp(cross_val_predict(LinearRegression(), X, np.log(y), cv=folds)))
    forest_rmse = compute_rmse(0, forest_error)
    formula_rmse = compute_rmse(0, formula_error)
    is_win = (forest_error**2 - formula_error**2).groupby(suppliers).mean() < 0
    design = [X["Additive"], X["WC"], X["Fines"], X["Fines"] ** 2, pd.get_dummies(suppliers)]
    gain = 100 * np.linalg.lstsq(np.column_stack(design), np.log(y))[0][0]
    holds = [forest_rmse <= 1.15 * claimed, forest_rmse < formula_rmse, gain >= 2]
    return dict(zip(CLAIMS, np.where(holds, "holds", "fails"), strict=True)) | {
        "Forest RMSE (MPa)": forest_rmse,
        "90% margin (MPa)": forest_error.quantile(0.9),
        "Formula RMSE (MPa)": formula_rmse,
        "Formula 90% margin (MPa)": formula_error.quantile(0.9),
        "Consultant's coverage (%)": 100 * np.mean(forest_error <= 1.645 * claimed),
        "Forest wins (% of suppliers)": 100 * is_win.mean(),
        "Gain (% per kg/m³)": gain,
    }


def test_answer_key_agrees_with_a_fair_audit():
    keys = pd.DataFrame(map(answer_key, range(10)))
    audits = pd.DataFrame(audit_table(supplier_table(seed)) for seed in range(10))
    assert (keys[CLAIMS].nunique() == 2).all()
    assert (keys[CLAIMS] == audits[CLAIMS]).sum(axis=None) >= 28
    for column in audits.filter(like="MPa"):
        assert np.allclose(audits[column], keys[column], rtol=0.5), column
    for column in ["Consultant's coverage (%)", "Forest wins (% of suppliers)"]:
        assert (audits[column] - keys[column]).abs().mean() < 12, column
    assert np.allclose(audits["Gain (% per kg/m³)"], keys["Gain (% per kg/m³)"], atol=2)


@pytest.mark.parametrize("seed", [0, 1027, 1034, 2**127 + 1])
def test_answer_key_verdicts_follow_from_its_figures(seed):
    key = answer_key(seed)
    assert [key[claim] == "holds" for claim in CLAIMS] == [
        key["Forest RMSE (MPa)"] <= 1.15 * key["Consultant's RMSE (MPa)"],
        key["Forest RMSE (MPa)"] < key["Formula RMSE (MPa)"],
        key["Gain (% per kg/m³)"] >= 2,
    ]


def test_answer_key_has_the_rmse_that_the_notebook_reports_for_a_csv_file(tmp_path):
    supplier_table(7).to_csv(tmp_path / "table.csv", index=False)
    namespace = {"seed": 0, "table_file": str(tmp_path / "table.csv")}
    chapter = read_chapter(get_project_root() / "notebooks/methods/assignment.ipynb")
    with mock.patch.object(Page, "say") as say:
        for cell in chapter.notebook.cells:
            if cell.cell_type == "code" and not has_tag(cell, "parameters"):
                exec(cell.source, namespace)
    assert f"RMSE is {answer_key(7)["Consultant's RMSE (MPa)"]:.2f} MPa" in say.call_args.args[0]


def test_supplier_table_is_unchanged_since_release_0_2():
    """Teachers hold keys that identify a table by its seed."""
    text = "".join(supplier_table(s).to_csv(lineterminator="\n") for s in [*range(8), 2**127 + 1])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "b02a78c573dff42c"


def test_assign_writes_distinct_tables_and_a_key_that_regenerates_them(tmp_path):
    assign(tmp_path / "marked", 2)
    key = pd.read_csv(tmp_path / "marked/key.csv", index_col="Table")
    tables = {path.name: pd.read_csv(path) for path in (tmp_path / "marked/tables").iterdir()}
    assert sorted(tables) == list(key.index) == ["table-01.csv", "table-02.csv"]
    assert not tables["table-01.csv"].equals(tables["table-02.csv"])
    for name, row in key.iterrows():
        seed = int(row["Seed"], 16)
        practice_key = answer_key(seed)
        assert seed > 2**64
        assert practice_key.items() <= row.to_dict().items()
        pd.testing.assert_frame_equal(tables[name], supplier_table(seed))
        is_curved = row["Effect of fines"] == "curved"
        log_means = np.log(tables[name]["Strength"]).groupby(tables[name]["Fines"]).mean()
        assert is_curved == (log_means[8] - log_means[[2, 14]].mean() > 0.25)
        assert "Effect of fines" not in practice_key
        for task in (2, 3, 4):
            assert row[f"Task {task}: flaw"] not in practice_key.values()


def test_assign_never_replaces_an_existing_key(tmp_path):
    (tmp_path / "key.csv").write_text("last term")
    with pytest.raises(UserError, match="Name a new directory"):
        assign(tmp_path, 1)
    assert (tmp_path / "key.csv").read_text() == "last term"
