"""Execute notebooks with papermill and render them with Jupyter Book."""


class BuildError(RuntimeError):
    """A notebook or a page failed. The message says which, where and why."""
