"""Every kernel compiles, which needs no device."""

from pathlib import Path

import pytest

import visattn_gpu

SOURCES = sorted(Path(visattn_gpu.__file__).parent.rglob("*.cu"))


def compile_log(source):
    """Return None if `source` compiles, else what the compiler said."""
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(source, b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_75"])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    return None if status == nvrtc.nvrtcResult.NVRTC_SUCCESS else log.decode()


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_kernel_compiles(path):
    assert compile_log(path.read_bytes()) is None


def test_a_broken_kernel_does_not():
    assert "undefined" in compile_log(b"__global__ void broken() { missing(); }")
