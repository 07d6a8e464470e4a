"""Options for commands that can share their work out."""

from typing import Annotated

import typer

SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="Run on this many local processes, with Dask."),
]
