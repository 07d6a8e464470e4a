"""Gathers the commands, and turns a user's mistake into one sentence."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from napari_visattn.cli import commands
from napari_visattn.errors import VisattnError, told_plainly


def build_app() -> typer.Typer:
    """Return the application, with the `command` of each module in `commands`."""
    app = typer.Typer(
        help="Study what people look at: attention on video, and scenes from wearable cameras.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_show_version)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        app.command(found.name.replace("_", "-"))(module.command)
    return app


def _show_version(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print("napari-visattn", metadata.version("napari-visattn"))
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    """Run `visattn`."""
    try:
        build_app()(arguments, prog_name="visattn")
    except VisattnError as error:
        _stop(str(error))
    except OSError as error:
        _stop(told_plainly(error))
    except MemoryError:
        _stop("Memory ran out: close other programs, or on a GPU try --device cpu.")


def _stop(sentence: str) -> None:
    print(sentence, file=sys.stderr)
    sys.exit(1)
