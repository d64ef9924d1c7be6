"""Runs fabricmark against the stand-ins for CUDA and its libraries."""

import json
import shlex

from harness import BUILD, cannot_run, preload

STAND_INS = BUILD / "tests" / "stand_ins"
LIBRARIES = {
    "cuda": "libcuda.so.1",
    "nccl": "libnccl.so.2",
    "nvidia-ml": "libnvidia-ml.so.1",
    "cufft": "libcufft.so.11",
    "cublas": "libcublas.so.12",
}
# Counts suit a slow machine as well as a fast one.
BRIEFLY = "--iterations 12"


def gpu_variables(folder, without=(), preloads=(), **knobs):
    """An empty file hides a library that is to be missing, even where the real one exists."""
    if not STAND_INS.exists():
        cannot_run("the GPU stand-ins need nvcc, nccl.h and nvml.h; run ./dev test")
    for name in without:
        (folder / LIBRARIES[name]).touch()
    path = ":".join([str(folder), *(str(STAND_INS / name) for name in LIBRARIES)])
    loaded = [f"{STAND_INS}/gpu_nic/libgpu_nic.so.1", *preloads]
    knobs = [f"STANDIN_{name.upper()}={value}" for name, value in knobs.items()]
    return [f"LD_LIBRARY_PATH={path}", "LD_PRELOAD=" + ":".join(loaded), *knobs]


def strict_variables():
    return ["STRICT_FABRIC=fabric", "STRICT_LOG=log"], preload("strict_nic").partition("=")[2]


def exported(variables):
    return " ".join(f"-x {each}" for each in variables)


def written(tests, **shared):
    """A command that writes s.json."""
    return f"echo {shlex.quote(json.dumps({**shared, 'tests': tests}))} >s.json\n"


# The real /sys, and beside it the file that nvidia-peermem makes.
PEERMEM_SYSFS = """
mkdir -p sys/module/nvidia_peermem && echo 570 >sys/module/nvidia_peermem/version
ln -s /sys/{class,bus,devices,kernel,fs} sys && export FABRICMARK_SYSFS=$PWD/sys
"""
