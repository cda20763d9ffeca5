"""Module: a function with parameters."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array, move


class Parameter(Tensor):
    """A tensor that a Module owns. With requires_grad=False it is saved and moved, not trained."""

    __slots__ = ()

    def __init__(self, data: Any, requires_grad: bool = True) -> None:
        super().__init__(data, requires_grad)


class Module:
    """Subclass this and write `forward`.

    Parameters and Modules are found among the attributes, also inside lists, tuples and dicts.
    """

    forward: Callable[..., Any]
    training = True

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.forward(*arguments, **options)

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return vars(self).items()

    def modules(self) -> list["Module"]:
        return [value for _, value in _walk("", self, set()) if isinstance(value, Module)]

    def named_parameters(self) -> list[tuple[str, Parameter]]:
        return [
            (name, value) for name, value in _walk("", self, set()) if isinstance(value, Parameter)
        ]

    def parameters(self) -> list[Parameter]:
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode: bool = True) -> Self:
        for module in self.modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        return self.train(False)

    def state_dict(self) -> dict[str, Array]:
        """A NumPy copy of every parameter, by name."""
        return {name: parameter.numpy().copy() for name, parameter in self.named_parameters()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Set every parameter, or none if a name or shape does not fit."""
        ours = dict(self.named_parameters())
        arrays = {name: move(value, "cpu") for name, value in state.items()}
        problems = [f"{name} is missing" for name in ours if name not in arrays]
        for name, array in arrays.items():
            if name not in ours:
                problems.append(f"{name} is not a parameter here")
            elif array.shape != ours[name].shape:
                problems.append(f"{name} has shape {array.shape}, not {ours[name].shape}")
        if problems:
            raise ValueError(f"the state does not fit {type(self).__name__}: {'; '.join(problems)}")
        for name, parameter in ours.items():
            parameter.data = move(arrays[name].astype(parameter.dtype), parameter.device)

    @property
    def device(self) -> str:
        return next((parameter.device for parameter in self.parameters()), "cpu")

    def _convert(self, convert: Callable[[Array], Array]) -> Self:
        for parameter in self.parameters():
            parameter.data = convert(parameter.data)
            parameter.grad = None if parameter.grad is None else convert(parameter.grad)
        return self

    def to(self, device: str) -> Self:
        return self._convert(lambda array: move(array, device))

    def double(self) -> Self:
        return self._convert(lambda array: array.astype(np.float64))

    def float(self) -> Self:
        return self._convert(lambda array: array.astype(np.float32))


def _walk(name: str, value: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """`value` and all that it holds, each once, with its dotted name."""
    if id(value) in seen:
        return
    seen.add(id(value))
    yield name, value
    members: Iterable[tuple[Any, Any]] = ()
    if isinstance(value, Module):
        members = value._members()
    elif isinstance(value, dict):
        members = value.items()
    elif isinstance(value, list | tuple):
        members = enumerate(value)
    for key, member in members:
        yield from _walk(f"{name}.{key}" if name else str(key), member, seen)


class ModuleList(Module):
    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self.items = list(modules)

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return enumerate(self.items)

    def __getitem__(self, index: int) -> Module:
        return self.items[index]

    def __setitem__(self, index: int, module: Module) -> None:
        self.items[index] = module

    def __iter__(self) -> Iterator[Module]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


class Sequential(ModuleList):
    """Modules, each fed the output of the one before."""

    def __init__(self, *modules: Module) -> None:
        super().__init__(modules)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x
