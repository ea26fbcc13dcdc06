from functools import partial

import pytest

from pavebook import read_dataset
from tests.reading import write_lines


@pytest.fixture
def write(tmp_path):
    return partial(write_lines, tmp_path)


@pytest.fixture
def read(write):
    return lambda *lines, **options: read_dataset(write(*lines), **options)
