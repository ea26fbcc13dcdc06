"""Edit a file's schema in a notebook."""

import os
import shutil
import tomllib
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd
import tomli_w

from pavebook.errors import UserError
from pavebook.files import write_atomically
from pavebook.schema.draft import infer_schema
from pavebook.schema.file import convert_to_document, format_schema, get_schema_path, parse_schema
from pavebook.schema.infer import resolve_schema
from pavebook.schema.model import Context, Role
from pavebook.schema.options import ReadOptions
from pavebook.schema.units import UNITS
from pavebook.schema.vocabulary import QUANTITIES

PREVIEW_ROW_COUNT = 5
CHOICES = {
    "role": list(map(str, Role)),
    "quantity": ["", *sorted(QUANTITIES)],
    "unit": ["", *UNITS],
}


def edit_schema(path: str | os.PathLike[str], study: str = "", **options: Any) -> widgets.VBox:
    """Show a form that drafts or edits the schema of a file, with the doubtful entries first.

    Save accepts every entry as shown, and writes `NAME.pavebook.toml` beside the file, or the file
    that `schema` names. `study` and `options` are those of `read_dataset`.
    """
    schema_path = Path(options.pop("schema", None) or get_schema_path(path))
    form = widgets.VBox()
    status = widgets.HTML()
    button = widgets.Button(description="Save", button_style="primary")
    controls: dict[str | None, dict[str, Any]] = {}

    def load(**options: Any) -> bool:
        """Fill the form, and return whether any entry needs review."""
        schema = infer_schema(
            path, study, schema=schema_path if schema_path.exists() else None, **options
        )
        table = resolve_schema(path, study, ReadOptions(schema=schema), Context()).table
        preview = pd.DataFrame({h: c.cells[:PREVIEW_ROW_COUNT] for h, c in table.columns.items()})
        document = convert_to_document(schema)
        entries = {None: document, **document.pop("columns")}
        controls.clear()
        rows = {}
        for header, entry in entries.items():
            review = entry.pop("review", "")
            review = review if header else " ".join(review)
            entry_controls = controls[header] = {
                key: widgets.Dropdown(
                    options=choices,
                    value=str(entry.pop(key, "")),
                    description=key,
                    layout={"width": "auto"},
                )
                for key, choices in (CHOICES.items() if header else ())
            }
            other_keys = tomli_w.dumps(entry)
            entry_controls["other"] = widgets.Textarea(
                other_keys,
                placeholder="Other keys, as TOML",
                rows=max(1, other_keys.count("\n")),
                layout={"flex": "1"},
            )
            title = _format_html(
                f"<b>{escape(header or 'The file')}</b> <mark>{escape(review)}</mark>"
            )
            rows[widgets.VBox([title, widgets.HBox(list(entry_controls.values()))])] = not review
        form.children = [
            _format_html(preview.to_html(index=False)),
            *sorted(rows, key=rows.__getitem__),
        ]
        return not all(rows.values())

    def save(_: widgets.Button) -> None:
        try:
            entries = {
                header: tomllib.loads(entry_controls["other"].value)
                | {key: entry_controls[key].value for key in CHOICES if header}
                for header, entry_controls in controls.items()
            }
            schema = parse_schema(entries.pop(None) | {"columns": entries}, schema_path.name)
            infer_schema(path, study, schema=schema)  # Nothing is written if it cannot be applied.
            backup_path = schema_path.with_suffix(".toml.bak")
            if schema_path.exists() and not backup_path.exists():  # It may hold comments.
                shutil.copy(schema_path, backup_path)
            write_atomically(schema_path, format_schema(schema).encode())
            outcome = (
                "Review the marked entries, and save again." if load() else "No entry needs review."
            )
            status.value = escape(f"Saved {schema_path.name}. {outcome}")
        except (UserError, OSError, tomllib.TOMLDecodeError) as error:
            status.value = escape(f"Not saved. {error}")

    load(**options)
    button.on_click(save)
    return widgets.VBox([form, widgets.HBox([button, status])])


def _format_html(html: str) -> widgets.HTML:
    return widgets.HTML(f'<div style="overflow-x: auto; line-height: 1.4">{html}</div>')
