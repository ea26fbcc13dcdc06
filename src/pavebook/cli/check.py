"""`pavebook check` and `pavebook init`: show how a file is read, and draft its schema."""

import json
from pathlib import Path
from typing import Any

from pavebook.datasets.dataset import Dataset
from pavebook.datasets.reading import read_dataset
from pavebook.errors import UserError
from pavebook.files import write_atomically
from pavebook.io.files import expand_path
from pavebook.schema.draft import infer_schema
from pavebook.schema.file import format_schema, get_schema_path
from pavebook.schema.vocabulary import get_quantity
from pavebook.wording import format_command

MAX_UNUSED_LISTED = 12


def check(study: str, file: Path, as_json: bool, **options: Any) -> None:
    """Read a file and print what was found. `options` are the keywords of `read_dataset`."""
    data = read_dataset(file, study, **options)
    if as_json:
        print(json.dumps(_summarize_dataset(data), indent=2))
        return
    print_dataset(data)
    print(f"\nTo analyse it:\n{format_command('run', study, file, **options)}")


def write_draft(study: str, file: Path, schema: Path | None = None, **options: Any) -> None:
    """Draft the schema of `file`, and write it beside the file or to `schema`."""
    path = expand_path(schema or get_schema_path(file))
    if path.exists() or path.is_symlink():
        raise UserError(f"{path} exists, and is never overwritten. Edit it, or delete it first.")
    draft = infer_schema(file, study, schema={"version": 1}, **options)
    write_atomically(path, format_schema(draft).encode())
    reviews = [*draft.review, *filter(None, (entry.review for entry in draft.columns.values()))]
    print(f"Wrote {path}", *reviews, sep="\n  - ")
    step = (
        "Correct each entry that has a review line, and delete that line. Then"
        if reviews
        else "Nothing needs review. Next"
    )
    print(f"\n{step}:\n{format_command('check', '', file, schema=schema)}")


def print_dataset(data: Dataset) -> None:
    """Print what was lost or is doubtful, then the columns, the groups and the other notes."""
    line_count = len(set(data.lines.tolist()))
    if 0 < line_count < len(data.y):
        counts = f"{line_count} are used and {len(data.dropped)} dropped"
        print(f"{data.source}: {len(data.y)} usable results. Of its lines, {counts}")
    else:
        print(f"{data.source}: {len(data.y)} usable rows, {len(data.dropped)} dropped")
    print(*(f"  ! {each}\n" for each in data.account), sep="")
    for header, role, name, meaning, _, values in data.summarize_columns().itertuples():
        title = header if name == header else f"{header} -> {name}"
        print(f"  {role:<6}  {title}: {values} [{meaning or 'not recognised'}]")
    for header, quantity in list(data.unused.items())[:MAX_UNUSED_LISTED]:
        print(f"  unused  {header} [{get_quantity(quantity).meaning or 'not recognised'}]")
    print(f"\n{data.grouping}")
    if notes := [note for note in data.notes if note not in data.warnings]:
        print("\nNotes:", *notes, sep="\n  - ")


def _summarize_dataset(data: Dataset) -> dict[str, Any]:
    frame = data.frame
    columns = data.summarize_columns().drop(columns="values").to_dict("index")
    for header, column in columns.items():
        values = frame[column["name"]]
        if column["role"] == "result":
            values = values[data.result_headers == header]
        if column["name"] in data.categories:
            column.update(mean=None, min=None, max=None, labels=sorted(values.dropna().unique()))
        else:
            column.update(values.agg(["mean", "min", "max"]).to_dict())
    return {
        "rows": len(data.y),
        "target": data.headers[data.target],
        "groups": None if data.groups is None else data.groups.nunique(),
        "group_rule": data.group_rule,
        "groups_are_materials": data.groups_are_materials,
        "columns": columns,
        "unused": {header: get_quantity(name).meaning for header, name in data.unused.items()},
        "dropped": [row._asdict() for row in data.dropped],
        "skipped": [row._asdict() for row in data.skipped],
        "warnings": list(data.warnings),
        "notes": list(data.notes),
    }
