"""For `make gpu-check`, with the standard library alone: can this Python run it as it is?

With --card it asks whether the machine has an NVIDIA driver, and so is worth installing for.
"""

import shutil
import sys
from importlib.util import find_spec

LIBRARIES = [
    "filelock", "hypothesis", "jinja2", "matplotlib", "numba", "numpy", "pytest", "regex", "rich",
    "safetensors", "threadpoolctl", "torch",
]  # fmt: skip

if __name__ == "__main__":
    gpu = "cpu" not in sys.argv
    if "--card" not in sys.argv:
        sys.exit(not all(map(find_spec, LIBRARIES + ["cupy", "numba_cuda"] * gpu)))
    if gpu and not shutil.which("nvidia-smi"):
        sys.exit("there is no working CUDA GPU here (no NVIDIA driver). DEVICE=cpu rehearses.")
