"""Choosing where a model runs."""

from importlib.util import find_spec

from tinynli import ranks
from tinynli.errors import InputError
from tinynli.kernels.arrays import DeviceError
from tinynli.kernels.cuda.probe import use_gpu
from tinynli.settings import require_choice
from tinynli.terminal import say


def choose_device(asked: str) -> str:
    """ "auto" takes a GPU where one works, and says so if an installed one does not."""
    require_choice("device", asked, ["auto", "cpu", "cuda"])
    if asked == "cpu" or (asked == "auto" and find_spec("cupy") is None):
        return "cpu"
    try:
        use_gpu(ranks.place_on_machine())
    except DeviceError as error:
        if asked == "cuda":
            raise InputError(str(error)) from None
        say(f"device: cpu, because {error}")
        return "cpu"
    if asked == "auto":
        say("device: cuda")
    return "cuda"
