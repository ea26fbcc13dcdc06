"""Assign `-p NAME VALUE` to the notebooks. Papermill only warns of an unknown name."""

from pavebook.errors import UserError
from pavebook.parameters import parse_parameter
from pavebook.publishing.chapters import Chapter
from pavebook.schema.options import READ_PARAMETERS

# These select the data. The commands set them, so that a page never misstates its data.
DATA_PARAMETERS = ("data_file", "study", *READ_PARAMETERS)
RESERVED_PARAMETERS = {*DATA_PARAMETERS, "models_file", "test_file"}


def set_parameters(chapters: list[Chapter], parameters: dict[str, str], quick: bool) -> None:
    """Give each chapter its quick values, if `quick`, then the `parameters` that it declares."""
    valid_names = {name for chapter in chapters for name in chapter.defaults} - RESERVED_PARAMETERS
    for name in parameters:
        if name in RESERVED_PARAMETERS:
            raise UserError(
                f"-p {name}: to analyse your own data, use `pavebook run FILE` with options "
                "such as --target and --models, which `pavebook run --help` lists."
            )
        if name not in valid_names:
            raise UserError(
                f"No notebook has a parameter called {name}. The parameters are: "
                f"{', '.join(sorted(valid_names))}."
            )
    for chapter in chapters:
        if quick:
            chapter.parameters |= chapter.options.get("quick", {})
        for name, default in chapter.defaults.items():
            if name in parameters:
                chapter.parameters[name] = parse_parameter(name, parameters[name], default)
