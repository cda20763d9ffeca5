"""Function: an op, and once applied, a node of the graph."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array, module_for, require_one_device

# Context variables, so that each thread has its own.
_recording = ContextVar("recording", default=True)
# For debugging tools. If set, it runs each op's passes: watch(op, "forward", *arguments).
_watcher: ContextVar[Callable[..., Any] | None] = ContextVar("watcher", default=None)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


recording, watching = partial(_setting, _recording), partial(_setting, _watcher)


def no_grad() -> AbstractContextManager[None]:
    """Inside `with no_grad():`, ops build no graph. It also works as a decorator."""
    return recording(False)


class Function:
    """Subclass this to make an op, and call it as `MyOp.apply(x, y, option=...)`.

    `forward` gets the inputs' arrays and returns one array. `backward` gets the gradient of the
    output, as a Tensor, and returns one gradient for each input, or None where none is needed.
    Both may read `self.option`; `backward` also has `self.inputs` and `self.output`.

    A backward written with Tensor ops can itself be differentiated. One that returns plain arrays
    cannot, and says so when asked. Gradients may keep the output's broadcast shape.
    """

    forward: Callable[..., Array]
    backward: Callable[..., Any]
    inputs: tuple[Tensor, ...]
    changes: list[int]  # how often each input had been changed when we used it
    result: Array
    view = False  # whether the output may share the input's memory

    @classmethod
    def apply(cls, *operands: Any, **options: Any) -> Tensor:
        op = cls()
        vars(op).update(options)
        op.inputs = tuple([x if isinstance(x, Tensor) else Tensor(x) for x in operands])
        arrays = [x.data for x in op.inputs]
        require_one_device(arrays, cls.__name__)
        output = Tensor(op.run("forward", *arrays))
        if cls.view:
            output.changes = op.inputs[0].changes
        needed = _recording.get() and any(x.requires_grad for x in op.inputs)
        if needed and output.dtype.kind == "f":
            op.changes = [x.changes[0] for x in op.inputs]
            op.result = output.data
            output.requires_grad, output.creator = True, op
        return output

    def run(self, which: str, *arguments: Any) -> Any:
        watch = _watcher.get()
        return watch(self, which, *arguments) if watch else getattr(self, which)(*arguments)

    @property
    def output(self) -> Tensor:
        """Made anew from the array: holding the Tensor that holds us would be a reference cycle."""
        output = Tensor(self.result, requires_grad=True)
        output.creator = self
        return output

    @property
    def xp(self) -> Any:
        """NumPy or CuPy, whichever holds the inputs."""
        return module_for("cuda" if any(x.device == "cuda" for x in self.inputs) else "cpu")
