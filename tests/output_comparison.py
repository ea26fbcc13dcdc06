"""Compare a cell's outputs with the stored ones, for nbval and for `pytest --built` alike.

Text must be equal. Numbers may differ by what another processor's rounding errors can cause.
"""

import difflib
import json
import re
from collections.abc import Iterator
from decimal import Decimal

from nbformat import NotebookNode
from nbval.plugin import coalesce_streams

# Digits inside a name or a hexadecimal color are text.
NUMBER = re.compile(r"((?<![\w#])-?\d+(?:\.\d+)?(?:e[+-]?\d{1,3})?)")
MAX_EXACT_INTEGER = 99  # Results are rounded to three digits, so a smaller integer is a count.
MAX_LINE_LENGTH = 2000  # In a diff. The frames of a slider are one line.
ABSOLUTE_TOLERANCE = Decimal("1e-9")  # For a result that is zero in exact arithmetic.
DISPLAY_RELATIVE_TOLERANCE = Decimal("1e-5")  # For a number that is shown with many digits.
METADATA_RELATIVE_TOLERANCE = Decimal("1e-3")  # A table's CSV has seven digits, of which 3 show.
# Only the presence of these is compared. A figure's data is compared through its digest.
OPAQUE_FIELDS = {"image/png", "image/jpeg", "pdf", "application/vnd.jupyter.widget-view+json"}
# Memory addresses, embedded images, Styler ids and Python's version. None may match a result.
VOLATILE_TEXT = re.compile(
    r"at 0x[0-9a-fA-F]+|;base64,[A-Za-z0-9+/=]+|\bT_[0-9a-f]{5}|Python 3\.\d+\.\d+"
)


def compare_numbers(expected: Decimal, actual: Decimal, relative_tolerance: Decimal) -> bool:
    """Return whether the numbers differ by at most one unit of the last digit, or a tolerance."""
    exponent = min(expected.as_tuple().exponent, actual.as_tuple().exponent)
    if exponent == 0 and min(abs(expected), abs(actual)) < MAX_EXACT_INTEGER:
        return expected == actual
    last_digit_unit = Decimal(10) ** exponent
    tolerance = max(last_digit_unit, relative_tolerance * abs(expected), ABSOLUTE_TOLERANCE)
    return abs(expected - actual) <= tolerance


def compare_text(
    expected: str, actual: str, relative_tolerance: Decimal = DISPLAY_RELATIVE_TOLERANCE
) -> bool:
    """Return whether the texts are equal, apart from spacing and numbers within tolerance."""
    # A plain-text table's padding follows the width of its numbers.
    expected_parts = NUMBER.split(" ".join(expected.split()))
    actual_parts = NUMBER.split(" ".join(actual.split()))
    if expected_parts[::2] != actual_parts[::2]:
        return False
    pairs = zip(expected_parts[1::2], actual_parts[1::2], strict=True)
    return all(
        compare_numbers(Decimal(first), Decimal(second), relative_tolerance)
        for first, second in pairs
    )


def iterate_fields(outputs: list[NotebookNode]) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each stream, MIME type and item of `Page` metadata."""
    # coalesce_streams modifies the outputs that it receives.
    for output in coalesce_streams([NotebookNode(output) for output in outputs]):
        if output.output_type == "stream":
            fields = {output.name: output.text}
        elif output.output_type == "error":
            fields = {output.ename: output.evalue}
        else:
            fields = dict(output.data)
            for key, value in output.metadata.get("pavebook", {}).items():
                fields[f"metadata {key}"] = value
        for name, value in sorted(fields.items()):
            if name.removeprefix("metadata ") in OPAQUE_FIELDS:
                value = ""
            if not isinstance(value, str):
                value = json.dumps(value, indent=0, sort_keys=True, ensure_ascii=False)
            yield name, VOLATILE_TEXT.sub("", value)


def list_differences(expected: list[NotebookNode], actual: list[NotebookNode]) -> list[str]:
    """Return a unified diff for each field of a cell's outputs that is out of tolerance."""
    expected_fields = list(iterate_fields(expected))
    actual_fields = list(iterate_fields(actual))
    expected_names = [name for name, _ in expected_fields]
    actual_names = [name for name, _ in actual_fields]
    if expected_names != actual_names:
        return [f"The stored outputs have {expected_names}; the new ones have {actual_names}"]
    differences = []
    for (name, stored), (_, computed) in zip(expected_fields, actual_fields, strict=True):
        is_metadata = name.startswith("metadata ")
        tolerance = METADATA_RELATIVE_TOLERANCE if is_metadata else DISPLAY_RELATIVE_TOLERANCE
        if not compare_text(stored, computed, tolerance):
            lines = difflib.unified_diff(
                stored.splitlines(),
                computed.splitlines(),
                f"stored {name}",
                "new",
                n=0,
                lineterm="",
            )
            differences.append("\n".join(line[:MAX_LINE_LENGTH] for line in lines))
    return differences
