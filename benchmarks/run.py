"""Measure the package and rewrite the figures in book/manual/performance.md."""

import argparse
import json
import os
import platform
import re
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

import features
import joblib
import pandas as pd
import pooch
import psutil
from synthetic import make_modulus, make_paired_strength, make_strength
from threadpoolctl import threadpool_info

from pavebook.datasets.sources import fetch

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "book" / "manual" / "performance.md"
PAVEBOOK = ["-m", "pavebook"]
LESSON = "notebooks/methods/3-swarm.ipynb"
PREDICTOR_CACHE = pooch.os_cache("pavebook") / "predictors"
COMPARISON_REPEAT_COUNT = 3


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float  # Of the largest process.
    stdout: bytes = b""


def measure_command(*arguments, python=sys.executable, **environment):
    """Run `python` with `arguments`, and exit if it fails."""
    command = [str(word) for word in (python, *arguments)]
    with tempfile.TemporaryFile() as stdout:
        peak_bytes = 0
        start = time.perf_counter()
        process = psutil.Popen(command, stdout=stdout, cwd=ROOT, env=os.environ | environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, *(each.memory_info().rss for each in processes))
            time.sleep(min(0.25, 0.005 + (time.perf_counter() - start) / 100))
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"Exit status {process.returncode} from: {' '.join(command)}")
        stdout.seek(0)
        return Measurement(seconds, peak_bytes / 1e6, stdout.read())


def compute_median(measurements):
    return Measurement(
        median(measurement.seconds for measurement in measurements),
        median(measurement.peak_megabytes for measurement in measurements),
    )


def format_measurement(measurement):
    digits = 1 if measurement.seconds < 10 else 0
    return [f"{measurement.seconds:.{digits}f} s", f"{measurement.peak_megabytes:.0f} MB"]


def format_markdown(table):
    rows = [["", *table], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


@dataclass
class Benchmark:
    """One section's timed commands, and the interpreter of any release to compare them with."""

    directory: Path
    release_python: Path | None
    rows: dict[str, list[str]] = field(default_factory=dict)

    def write_csv(self, table, name):
        table.to_csv(self.directory / name, index=False)
        return self.directory / name

    def time_command(
        self, name, *arguments, output_name=None, compare=True, clear_cache=False, **environment
    ):
        """Time a command once, or alternately with the release and as the median of three.

        Each repeat has its own `--out`, so it reuses no notebook. With `clear_cache`, it reuses no
        fitted predictor either. The release's time is printed, and is not written to the page.
        """
        versions = {"current": environment}
        repeat_count = 1
        if self.release_python and compare:
            versions["release"] = {"python": self.release_python, "PYTHONPATH": ""}
            repeat_count = COMPARISON_REPEAT_COUNT
        measurements = {label: [] for label in versions}
        for repeat_index in range(repeat_count):
            for label, options in versions.items():
                if clear_cache:
                    shutil.rmtree(PREDICTOR_CACHE, ignore_errors=True)
                output_path = self.directory / f"{label}-{repeat_index}-{output_name}"
                output_option = ["--out", output_path] if output_name else []
                measurements[label].append(measure_command(*arguments, *output_option, **options))
        current = compute_median(measurements["current"])
        self.rows[name] = format_measurement(current)
        print(name, *self.rows[name], sep=", ", file=sys.stderr)
        if "release" in versions:
            release = compute_median(measurements["release"])
            ratio = f"time ratio {current.seconds / release.seconds:.2f}"
            print("    release", *format_measurement(release), ratio, sep=", ", file=sys.stderr)

    def format_table(self):
        return format_markdown(pd.DataFrame(self.rows, index=["Time", "Memory"]).T)


def measure_book(benchmark):
    project_copy = benchmark.directory / "copy"  # A lesson is edited below.
    for name in ("src", "book", "notebooks", "data"):
        shutil.copytree(ROOT / name, project_copy / name)
    build = [*PAVEBOOK, "build", "--strict"]
    options = {"output_name": "book", "PYTHONPATH": str(project_copy / "src")}
    benchmark.time_command("`make book`, from nothing", *build, **options)
    benchmark.time_command("Again, with nothing changed", *build, compare=False, **options)
    lesson = (project_copy / LESSON).read_text(encoding="utf-8")
    (project_copy / LESSON).write_text(lesson.replace('"# ', '"# On ', 1), encoding="utf-8")
    benchmark.time_command("Again, with lesson 3 changed", *build, compare=False, **options)
    return benchmark.format_table()


def measure_report(benchmark):
    """Time a report on Yeh's table, with its columns named so that any version reads it alike."""
    path = fetch("uci_yeh_semicolon.csv")
    *inputs, target = pd.read_csv(path, sep=";", nrows=0)
    run = [*PAVEBOOK, "run", "strength", path, "--target", target]
    for name in inputs:
        run += ["--input", name]
    benchmark.time_command("`run`, 1,030 rows", *run, output_name="report")
    return benchmark.format_table()


def measure_large_report(benchmark):
    path = benchmark.write_csv(make_strength(1, 1600).head(10_000), "large.csv")
    run = [*PAVEBOOK, "run", "strength", path]
    benchmark.time_command("`run`, 10,000 rows", *run, output_name="report")
    return benchmark.format_table()


def measure_commands(benchmark):
    benchmark.time_command("`--help`", *PAVEBOOK, "--help")

    table = make_modulus(1, 125)
    table.to_excel(benchmark.directory / "rows.xlsx", index=False)
    for path in (benchmark.write_csv(table, "rows.csv"), benchmark.directory / "rows.xlsx"):
        name = f"`check`, 10,000 rows of {path.suffix[1:]}"
        benchmark.time_command(name, *PAVEBOOK, "check", "modulus", path)

    predict = [*PAVEBOOK, "predict", "strength"]
    trials_path = ROOT / "data" / "strength-trials.csv"
    for label, path in {
        "the paper's variables": trials_path,
        "mix proportions": ROOT / "data" / "recipe-trials.csv",
    }.items():
        name = f"`predict`, {label}"
        benchmark.time_command(name, *predict, path, output_name=path.name, clear_cache=True)
        benchmark.time_command(f"{name}, cached", *predict, path, output_name=f"2-{path.name}")
    for row_count in (1000, 10_000):
        path = benchmark.write_csv(make_paired_strength(row_count), "training.csv")
        name = f"`predict --data`, {row_count:,} rows in {row_count // 2:,} groups"
        arguments = [*predict, trials_path, "--data", path]
        benchmark.time_command(name, *arguments, output_name=f"{row_count}.csv")

    path = benchmark.write_csv(make_strength(1, 120).head(700), "quick.csv")
    run = [*PAVEBOOK, "run", "strength", path, "--quick"]
    benchmark.time_command("`run --quick`, 700 rows", *run, output_name="quick")

    lab = [*PAVEBOOK, "lab", benchmark.directory / "class", "--student", "--no-open"]
    benchmark.time_command("`lab --student`", *lab, compare=False)
    return benchmark.format_table()


def measure_notebooks(benchmark):
    papermill = ["-m", "papermill", "--log-level", "ERROR", "--no-progress-bar"]
    for path in sorted((ROOT / "notebooks" / "practice").glob("*.ipynb")):
        arguments = [*papermill, path, benchmark.directory / path.name]
        name = f"`practice/{path.stem}`"
        benchmark.time_command(name, *arguments, compare=False, JUPYTER_PREFER_ENV_PATH="1")
    return benchmark.format_table()


def measure_features(benchmark):
    columns = {}
    for mix_count in (12, 120):
        table = make_modulus(1, mix_count)
        path = benchmark.write_csv(table, "rows.csv")
        cells = columns.setdefault(f"{len(table):,} rows", {})
        for feature in features.FEATURES:
            measurement = measure_command(features.__file__, feature, path, PAVEBOOK_PROGRESS="0")
            times = " + ".join(f"{seconds:.2f}" for seconds in json.loads(measurement.stdout))
            cells[feature] = f"{times} s, {measurement.peak_megabytes:.0f} MB"
    return format_markdown(pd.DataFrame(columns))


def format_peer_result(table, note, *package_names):
    versions = " and ".join(f"{name} {version(name)}" for name in package_names)
    return f"{format_markdown(table)}\n\n" + f"{note} Measured against {versions}.".lstrip()


# These import their modules on demand, so that the other sections need no peer library.
def measure_pso_elm(benchmark):
    return format_peer_result(*import_module("peers").compare_pso_elm(), "intelelm")


def measure_firefly_forest(benchmark):
    table = import_module("peers").compare_firefly_forest()
    return format_peer_result(table, "", "sklearn-nature-inspired-algorithms")


def measure_automl(benchmark):
    table = import_module("automl").compare_with_automl()
    return format_peer_result(table, "", "catboost", "mljar-supervised")


def describe_machine(benchmark):
    processor = platform.processor()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    return (
        f"Measured on {joblib.cpu_count()} cores ({processor}, "
        f"{blas['internal_api']} with its {blas.get('architecture', 'default')} kernel) under "
        f"{platform.system()}, with Python {platform.python_version()}, "
        f"numpy {version('numpy')} and scikit-learn {version('scikit-learn')}."
    )


SECTIONS = {
    "book": measure_book,
    "report": measure_report,
    "commands": measure_commands,
    "notebooks": measure_notebooks,
    "features": measure_features,
    "pso-elm": measure_pso_elm,
    "firefly": measure_firefly_forest,
    "automl": measure_automl,
    "large": measure_large_report,
    "machine": describe_machine,
}


def write_section(section, text):
    """Replace the text between the section's markers on the page."""
    start_marker = f"<!-- {section} -->"
    end_marker = f"<!-- end of {section} -->"
    before, remainder = PAGE.read_text(encoding="utf-8").split(start_marker)
    _, after = remainder.split(end_marker)
    PAGE.write_text(f"{before}{start_marker}\n\n{text}\n\n{end_marker}{after}", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default, all")
    parser.add_argument(
        "--against", metavar="PYTHON", type=Path, help="the interpreter of another release"
    )
    options = parser.parse_args()
    release_python = options.against and options.against.absolute()
    if release_python and not release_python.is_file():
        parser.error(f"--against must be a Python interpreter; got {options.against}")
    for section in dict.fromkeys([*(options.sections or SECTIONS), "machine"]):
        with tempfile.TemporaryDirectory() as directory:
            text = SECTIONS[section](Benchmark(Path(directory), release_python))
        print(text, end="\n\n", flush=True)
        write_section(section, text)


if __name__ == "__main__":
    main()
