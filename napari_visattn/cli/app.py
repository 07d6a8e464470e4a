"""Gathers the commands, and turns a user's mistake into one sentence."""

import importlib
import pkgutil
import sys

import typer

from napari_visattn.cli import commands
from napari_visattn.errors import VisattnError


def build_app() -> typer.Typer:
    """Return the application, with the `command` of each module in `commands`."""
    app = typer.Typer(
        help="Study what people look at: attention on video, and scenes from wearable cameras.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        app.command(found.name.replace("_", "-"))(module.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run `visattn`."""
    try:
        build_app()(arguments, prog_name="visattn")
    except VisattnError as error:
        print(error, file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print(
            "Memory ran out: close other programs, or on a GPU try --device cpu.", file=sys.stderr
        )
        sys.exit(1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        print(cause, file=sys.stderr)
        sys.exit(1)
