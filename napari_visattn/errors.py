"""The one error that users meet."""

import importlib
from types import ModuleType


class VisattnError(Exception):
    """A problem that the user can fix, told in one sentence that names the input and the cause."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise VisattnError(
            f'This needs {module}: run pip install ".[{extra}]" in the napari-visattn folder.'
        ) from error
