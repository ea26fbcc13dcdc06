"""The progress bar of long calls."""

import os
from collections.abc import Collection, Iterable

from tqdm import tqdm


def show_progress[T](items: Collection[T], description: str) -> Iterable[T]:
    """Iterate over `items` with a progress bar on stderr, unless PAVEBOOK_PROGRESS is "0"."""
    return tqdm(items, description, leave=False, disable=os.getenv("PAVEBOOK_PROGRESS") == "0")
