"""Shows long work on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.console
import rich.progress

from napari_visattn.progress import Progress, Report


@contextmanager
def progress_bar() -> Iterator[Report]:
    """Yield a function that draws each step. Nothing is drawn unless a terminal is watching."""
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def report(step: Progress) -> None:
            bar.update(task, description=step.stage, completed=step.done, total=step.total)

        yield report
