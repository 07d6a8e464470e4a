"""Choosing a back end."""

import importlib
import importlib.util
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias

from napari_visattn.errors import VisattnError, install_command

if TYPE_CHECKING:
    from napari_visattn.compute.backend import Backend

Device: TypeAlias = Literal["auto", "cpu", "gpu"]


def choose_backend(device: Device = "auto") -> "Backend":
    """Return the back end for `device`. `auto` takes a working GPU, else the CPU, and says why."""
    from napari_visattn.compute.cpu import CpuBackend

    if device not in ("auto", "cpu", "gpu"):
        raise VisattnError(f"The device must be auto, cpu or gpu, not {device}.")
    if device == "cpu":
        return CpuBackend()
    gpu = _gpu_or_reason()
    if not isinstance(gpu, str):
        return gpu
    if device == "gpu":
        raise VisattnError(f"No GPU can be used: {gpu}.")
    return CpuBackend(f"CPU (no GPU: {gpu})" if importlib.util.find_spec("cupy") else "CPU")


@cache
def _gpu_or_reason() -> "Backend | str":
    if importlib.util.find_spec("cupy") is None:
        return f"CuPy is not installed; run {install_command('cuda13')}, or cuda12"
    try:
        return importlib.import_module("visattn_gpu.backend").open_backend()
    except VisattnError as error:
        return str(error)
    except ImportError:
        return "CuPy does not load; install the one build that matches your CUDA version"
