"""The default models, and the user's own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from pavebook import Dataset, UserError
from pavebook.analysis.default_models import (
    accept_any_column_name,
    describe_model,
    describe_versions,
    load_user_models,
    make_default_models,
    merge_models,
)
from pavebook.analysis.shapley import compute_shap_values

X = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=['w/c [<1], "a": {b}', "x"])
data = Dataset(X, (1 + 9 * X.iloc[:, 0]).rename("y"), None, "", "user", "")


def test_make_default_models_omits_the_log_linear_model_for_a_zero_target():
    names = set(make_default_models(data))
    assert names - set(make_default_models(replace(data, y=data.y - data.y.min()))) == {
        "Log-linear"
    }


def test_make_default_models_gives_every_model_the_derived_features():
    aged = replace(data, quantities={"x": "age"})
    for model in make_default_models(aged).values():
        assert model[0].transform(X)["x"].to_numpy() == pytest.approx(np.arcsinh(2 * X["x"]))


def test_merge_models_renames_an_extra_model_instead_of_replacing_one():
    merged = merge_models({"Linear": Ridge(1)}, {"Linear": Ridge(2)})
    assert {name: model.alpha for name, model in merged.items()} == {
        "Linear": 1,
        "Linear (yours)": 2,
    }


@pytest.mark.parametrize(
    ("code", "message"), [("import absent", "No module named"), ("model = 1", "must define models")]
)
def test_load_user_models_rejects_an_invalid_file(tmp_path, code, message):
    (file := tmp_path / "models.py").write_text(code)
    with pytest.raises(UserError, match=message):
        load_user_models(file)


def test_describe_model_names_a_distribution():
    search = RandomizedSearchCV(Ridge(), [{"alpha": stats.loguniform(1, b=10)}])
    assert "param_distributions=[{'alpha': loguniform(1, b=10)}]" in describe_model(search)


def test_accept_any_column_name_escapes_reserved_characters_once():
    class Trees(DecisionTreeRegressor):
        __module__ = "xgboost.sklearn"

    model = accept_any_column_name(accept_any_column_name(Trees())).fit(X, data.y)
    assert len(model) == 2
    assert not set('[]<>{}":,') & set("".join(model[-1].feature_names_in_))
    assert model.score(X, data.y) == 1


@pytest.mark.third_party
@pytest.mark.parametrize(
    ("library", "class_name"), [("xgboost", "XGBRegressor"), ("lightgbm", "LGBMRegressor")]
)
def test_accept_any_column_name_works_with_boosting_libraries(library, class_name):
    trees = getattr(pytest.importorskip(library), class_name)
    selector = make_column_transformer(("passthrough", [X.columns[0]]))
    user_models = {
        "bare": trees(subsample=0.9),
        "search": GridSearchCV(trees(), {}, cv=2),
        "pipeline": make_pipeline(selector.set_output(transform="pandas"), trees()),
    }
    models = merge_models({}, user_models)
    for model in models.values():
        assert model.fit(X, data.y).score(X, data.y) > 0.8
        values, _ = compute_shap_values(model, data, seed=0)
        assert np.ptp(model.predict(X.loc[values.index]) - values.sum(axis=1)) < 1e-3
    assert describe_model(models["bare"]).startswith(class_name)
    assert "subsample=0.9" in describe_model(models["bare"])
    assert library in describe_versions(models)
