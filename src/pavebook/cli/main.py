"""The `pavebook` command. Each command imports its work when called, so that help is instant."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from pavebook.errors import UserError
from pavebook.publishing import BuildError

INTERRUPTED = 130

app = typer.Typer(
    help="Reproduce two papers on pavement materials, and run their analysis on your own data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class ParameterCommand(TyperCommand):
    """Lets `-p` take two values each time, which Typer's annotations cannot express."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = iter(args)
        joined = []
        for word in words:
            is_parameter = word in ("-p", "--parameter")
            joined += ["-p", "\0".join(islice(words, 2))] if is_parameter else [word]
        return super().parse_args(ctx, joined)


def _make_header_option(flag: str, meaning: str) -> Any:
    return Annotated[
        list[str] | None, Option(flag, metavar="HEADER", help=f"{meaning} Repeatable.")
    ]


READ_OPTIONS = {
    "target": _make_header_option("--target", "A column to predict, or letters: M:O."),
    "inputs": _make_header_option("--input", "A column to predict it from, or C:J."),
    "ignore": _make_header_option("--ignore", "Use the other columns of numbers."),
    "group": _make_header_option("--group", "A column that names the material."),
    "blank_is_zero": _make_header_option("--blank-is-zero", "A column whose blanks mean 0."),
    "split": Annotated[
        str | None, Option(metavar="HEADER", help="A column that says train or test.")
    ],
    "impute": Annotated[
        bool | None, Option("--impute", help="Keep rows with missing inputs, and fill them.")
    ],
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet to read.")],
    "cell_range": Annotated[
        str | None, Option("--range", metavar="A5:M120", help="The table's cells.")
    ],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="A text file's, such as gbk.")],
    "schema": Annotated[
        Path | None, Option(metavar="FILE", help="The schema, if it is not NAME.pavebook.toml.")
    ],
}
Source = Annotated[
    list[str],
    Argument(
        metavar="[STUDY] FILE",
        help="A CSV, TSV, xlsx, xls or ods file. A STUDY, such as modulus or strength, gives that "
        "paper's variables its names and units.",
    ),
]
Models = Annotated[
    Path | None, Option(metavar="FILE.py", help='Defines models = {"name": estimator}.')
]
Quick = Annotated[bool, Option("--quick", help="Use small searches and few repeats.")]
Open = Annotated[bool, Option("--open", help="Open the result in a browser.")]
Parameters = Annotated[
    list[str] | None,
    Option("-p", "--parameter", metavar="NAME VALUE", help="Set a notebook parameter. Repeatable."),
]


def _add_read_options(*excluded: str) -> Callable[[Any], Any]:
    """Declare the reading options to Typer in place of a command's `**options`."""

    def decorate(command: Any) -> Any:
        *parameters, _ = signature(command).parameters.values()
        parameters += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in READ_OPTIONS.items()
            if name not in excluded
        ]
        command.__signature__ = Signature(parameters)
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _parse_source(words: list[str]) -> tuple[str, Path]:
    from pavebook.schema.studies import STUDY_SCHEMAS

    if len(words) > 2 or words[-1] in STUDY_SCHEMAS:
        raise UserError(
            "Give one FILE, after any STUDY. Put a name with spaces in quotation marks."
        )
    return "".join(words[:-1]), Path(words[-1])


def _select_given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _parse_pairs(parameters: Parameters) -> dict[str, str]:
    pairs = [parameter.partition("\0") for parameter in parameters or []]
    if not all(separator and name.isidentifier() for name, separator, _ in pairs):
        raise UserError("-p takes a name and a value, as in: -p repeats 5")
    return {name: value for name, _, value in pairs}


def _announce_output(kind: str, output_directory: Path, open_browser: bool) -> None:
    import webbrowser

    page = (output_directory / "html" / "index.html").resolve()
    print(f"The {kind} is ready: {page}")
    if open_browser and not webbrowser.open(page.as_uri()):
        print("No browser was found. Open that file yourself.", file=sys.stderr)


@app.command(cls=ParameterCommand)
def build(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("_build"),
    quick: Quick = False,
    strict: Annotated[bool, Option("--strict", help="Fail without the papers' data.")] = False,
    parameters: Parameters = None,
    open_browser: Open = False,
) -> None:
    """Execute every notebook and render the book."""
    from pavebook.cli.build import build

    build(out, quick, strict, _parse_pairs(parameters))
    _announce_output("book", out, open_browser)


@app.command()
@_add_read_options()
def init(source: Source, **options: Any) -> None:
    """Draft a schema: an editable record of how a file is read."""
    from pavebook.cli.check import write_draft

    write_draft(*_parse_source(source), **_select_given(options))


@app.command()
@_add_read_options()
def check(
    source: Source,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Show how a file is read."""
    from pavebook.cli.check import check

    check(*_parse_source(source), as_json, **_select_given(options))


@app.command(cls=ParameterCommand)
@_add_read_options()
def run(
    source: Source,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write.  [default: FILE's name-report]")
    ] = None,
    quick: Quick = False,
    parameters: Parameters = None,
    open_browser: Open = False,
    models: Models = None,
    chapters: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="study (default), modulus, strength or optimizers. Repeatable."
        ),
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="An external test set.")] = None,
    **options: Any,
) -> None:
    """Compare and explain models of FILE, and write a report."""
    from pavebook.cli.run import run

    out = run(
        *_parse_source(source),
        out,
        quick,
        _parse_pairs(parameters),
        models,
        chapters,
        test,
        **_select_given(options),
    )
    _announce_output("report", out, open_browser)


@app.command()
@_add_read_options("split", "impute")
def predict(
    source: Source,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Learn from this file, not the public data.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write.")] = None,
    model: Annotated[
        str, Option(metavar="NAME", help="Refit this leaderboard model to --data.")
    ] = "",
    models: Models = None,
    **options: Any,
) -> None:
    """Predict the rows of FILE whose result is blank."""
    from pavebook.cli.predict import predict

    predict(*_parse_source(source), data, out, model, models, **_select_given(options))


@app.command()
def lab(
    directory: Annotated[
        Path | None, Argument(metavar="[DIR]", help="Copy the notebooks here first.")
    ] = None,
    student: Annotated[bool, Option("--student", help="Leave out outputs and solutions.")] = False,
    launch: Annotated[bool, Option("--open/--no-open", help="Start JupyterLab.")] = True,
) -> None:
    """Open the notebooks in JupyterLab."""
    from pavebook.cli.lab import lab

    lab(directory, student, launch)


@app.command()
def assign(
    directory: Annotated[
        Path, Argument(metavar="DIR", help="A new directory for the tables and key.")
    ],
    students: Annotated[int, Option(min=1, max=1000, help="How many tables to make.")] = 30,
) -> None:
    """Make a table for each student to audit, and a key for the teacher."""
    from pavebook.cli.assign import assign

    assign(directory, students)


@app.command()
def refresh(
    notebooks: Annotated[
        list[Path] | None, Argument(metavar="[NOTEBOOK]...", help="All of them, if none is named.")
    ] = None,
) -> None:
    """Re-execute the committed notebooks in place."""
    from pavebook.cli.refresh import refresh

    refresh(notebooks or [])


def main() -> None:
    """Run a command, and turn what can go wrong into one message and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A Windows code page has no σ.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    if directory := os.environ.get("PAVEBOOK_DATA_DIR"):  # Kernels work in other directories.
        os.environ["PAVEBOOK_DATA_DIR"] = str(Path(directory).expanduser().resolve())
    gc.set_threshold(100_000)  # At the default, collecting takes a sixth of reading a large sheet.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="pavebook")
    except UserError as error:
        _exit(str(error), 2)
    except BuildError as error:
        _exit(str(error), 1)
    except MemoryError:
        _exit("There is not enough memory. Close other programs, or use fewer rows.", 1)
    except OSError as error:
        _exit(": ".join(str(part) for part in (error.filename, error.strerror or error) if part), 1)
    except SystemExit as end:
        if end.code == INTERRUPTED:
            _exit("Interrupted.", INTERRUPTED)
        raise


def _exit(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
