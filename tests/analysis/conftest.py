import numpy as np
import pandas as pd
import pytest

from pavebook import Dataset


@pytest.fixture
def frame():
    """Return raw rows: 12 sources of 6 rows, with a categorical input and an unused column."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 9, (72, 2)), columns=["lime", "noise"])
    frame["soil"] = rng.choice(["clay", "sand"], 72)
    frame["source"] = np.repeat(list("abcdefghijkl"), 6)
    return frame.assign(
        y=20 + 5 * frame["lime"] + 8 * (frame["soil"] == "sand") + rng.normal(size=72)
    )


@pytest.fixture
def data(frame):
    return Dataset.from_frame(frame, target="y", inputs=["lime", "noise", "soil"], group="source")
