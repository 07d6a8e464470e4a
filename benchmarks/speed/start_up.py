"""What a user waits for before any work begins."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Size, Timing, measure_command, measure_python

DISCOVER = "import npe2; npe2.PluginManager.instance().discover()"


def timings(size: Size, folder: Path) -> Iterator[Timing]:
    if size != "small":
        return
    python, npe2 = measure_python("pass").seconds, measure_python("import npe2").seconds
    yield Timing("--help", "command", "", measure_command("--help"), "Python", python)
    yield Timing("import", "API", "", measure_python("import napari_visattn"), "Python", python)
    yield Timing("Plugin discovery", "viewer", "", measure_python(DISCOVER), "import npe2", npe2)
