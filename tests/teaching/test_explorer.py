"""The explorer's grid and markup. tests/browser/test_sliders.py moves its sliders."""

import json
import re
from dataclasses import replace

import pandas as pd

from pavebook import load_dataset
from pavebook.teaching.explorer import make_slider_grid, render_explorer


def test_make_slider_grid_stays_in_range_and_holds_medians():
    data = load_dataset("strength", "example")
    grid = make_slider_grid(data, ["RCA", "WC", "AC", "NMR"])
    assert grid.index.names == ["RCA", "WC", "AC", "NMR"]
    assert (grid.min() >= data.X.min()).all() and (grid.max() <= data.X.max()).all()
    assert set(grid["BDN"]) == {data.X["BDN"].median()}


def test_render_explorer_escapes_headers_and_stays_small():
    data = load_dataset("strength", "example")
    names = ["</script><b>$grid", "b", "c", "d"]
    data = replace(data, X=pd.DataFrame({name: range(8) for name in names}, dtype=float))
    grid = make_slider_grid(data, names)
    answers = grid.assign(predicted=0.012345, lower=0.010987, upper=12345.6, warning="outside")
    html = render_explorer(data, grid, answers)
    assert "<b>" not in html and html.count("</script>") == 2 and len(html) < 150_000
    rows = json.loads(re.search(r'json">(.*)</script>', html)[1])["frames"]
    assert rows == [[0.0123, 0.011, 12300, None]] * 8**4
