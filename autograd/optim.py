"""Optimisers, norm clipping and a step schedule. Arguments and updates are PyTorch's.

An optimiser keeps all its parameters in one flat buffer, so an update is one pass of one kernel.
The arithmetic of each is in kernels/updates.py.
"""

from collections.abc import Iterable, Mapping
from itertools import accumulate

import numpy as np

from tinynli.autograd.tensor import Tensor
from tinynli.kernels.arrays import Array, device_of, module_of, move, require_one_device
from tinynli.kernels.threads import one_blas_thread

LARGE = 500_000  # such a parameter is updated alone, which saves copying its gradient


def _clip_factor(gradients: list[Array], max_norm: float) -> tuple[Array, Array]:
    """The norm of all the gradients together, and the factor that brings it down to `max_norm`."""
    xp = module_of(gradients[0])
    with one_blas_thread():
        norm = xp.sqrt(sum(gradient.ravel().dot(gradient.ravel()) for gradient in gradients))
    return norm, xp.minimum(max_norm / (norm + 1e-6), 1)


def clip_grad_norm_(parameters: Iterable[Tensor], max_norm: float) -> Array:
    """Scale the gradients, in place, to a joint norm of at most `max_norm`. Return the old norm."""
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    if not gradients:
        return 0.0
    norm, factor = _clip_factor(gradients, max_norm)
    for gradient in gradients:
        gradient *= factor
    return norm


class Optimizer:
    """`max_norm` clips the gradient inside the update, which saves a pass over it.

    Parameters that are frozen, or have no gradient at a step, are left alone.
    """

    rule: str  # the function in kernels/updates.py

    def __init__(
        self, parameters: Iterable[Tensor], lr: float, weight_decay: float, max_norm: float | None
    ) -> None:
        given = list(dict.fromkeys(parameters))
        self.parameters = [p for p in given if p.requires_grad]
        self._frozen = [p for p in given if not p.requires_grad]  # they take no room until thawed
        if not self.parameters:
            raise ValueError("the optimiser got no parameter that requires a gradient")
        if not lr >= 0:
            raise ValueError(f"the learning rate must be 0 or more, not {lr}")
        self.lr, self.weight_decay, self.max_norm = lr, weight_decay, max_norm
        self.bounds = list(accumulate((p.size for p in self.parameters), initial=0))
        self.steps = np.zeros(len(self.parameters), np.int64)
        self.state: Array = np.zeros((2, self.bounds[-1]), self.parameters[0].dtype)
        self._views: list[Array] = [None] * len(self.parameters)

    def settings(self, step: int) -> tuple[float, ...]:
        """The numbers that the rule takes at a parameter's `step`-th update."""
        raise NotImplementedError

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @property
    def weights(self) -> Array:
        """The flat buffer. It is gathered again if a parameter was assigned, loaded or moved."""
        if any(p.data is not view for p, view in zip(self.parameters, self._views, strict=True)):
            arrays = [p.data for p in self.parameters]
            require_one_device(arrays, self)
            if len({array.dtype for array in arrays} | {np.result_type(arrays[0].dtype, "f")}) > 1:
                raise TypeError("an optimiser's parameters must be all float32 or all float64")
            self._flat = module_of(arrays[0]).concatenate([array.ravel() for array in arrays])
            self.state = move(self.state, device_of(self._flat)).astype(self._flat.dtype)
            for i, p in enumerate(self.parameters):
                p.data = self._flat[self.bounds[i] : self.bounds[i + 1]].reshape(p.shape)
            self._views = [p.data for p in self.parameters]
        return self._flat

    def step(self) -> None:
        from tinynli.kernels import updates

        self._take_in_thawed()
        weights = self.weights
        xp, runs = module_of(weights), self._runs()
        apart = [[self._gradient(i) for i in run] for run in runs]
        gradients = [xp.concatenate(parts) if len(parts) > 1 else parts[0] for parts in apart]
        scale = xp.ones(1, weights.dtype)
        if self.max_norm is not None and runs:
            scale *= _clip_factor(gradients, self.max_norm)[1]
        for run, gradient in zip(runs, gradients, strict=True):
            self.steps[run] += 1
            part = slice(self.bounds[run[0]], self.bounds[run[-1] + 1])
            settings = self.settings(int(self.steps[run[0]]))
            arrays = weights[part], gradient, self.state[:, part], scale
            updates.apply(getattr(updates, self.rule), *arrays, self.weight_decay, *settings)
            for i in run:
                self.parameters[i].changes[0] += 1

    def _take_in_thawed(self) -> None:
        for p in [p for p in self._frozen if p.requires_grad]:
            self._frozen = [other for other in self._frozen if other is not p]
            self.parameters.append(p)
            self._views.append(None)
            self.bounds.append(self.bounds[-1] + p.size)
            self.steps = np.append(self.steps, 0)
            self.state = np.pad(move(self.state, "cpu"), ((0, 0), (0, p.size)))

    def _runs(self) -> list[list[int]]:
        """Neighbours that have a gradient and the same number of steps behind them: usually all."""
        runs: list[list[int]] = []
        for i, p in enumerate(self.parameters):
            if not p.requires_grad or p.grad is None:
                continue
            follows = runs and runs[-1][-1] == i - 1 and self.steps[i] == self.steps[i - 1]
            if follows and max(p.size, self.parameters[i - 1].size) <= LARGE:
                runs[-1].append(i)
            else:
                runs.append([i])
        return runs

    def _gradient(self, i: int) -> Array:
        p = self.parameters[i]
        gradient = module_of(p.data).asarray(p.grad, p.dtype)
        if gradient.shape != p.shape:
            raise ValueError(f"a gradient of shape {gradient.shape} for a parameter of {p.shape}")
        return gradient.ravel()

    def state_dict(self) -> dict[str, Array]:
        state = move(self.state, "cpu").copy()
        return {"state": state, "steps": self.steps.copy(), "lr": np.array(self.lr)}

    def load_state_dict(self, saved: Mapping[str, Array]) -> None:
        if (saved["state"].shape, saved["steps"].shape) != (self.state.shape, self.steps.shape):
            raise ValueError("the saved optimiser state belongs to other parameters")
        self.state = move(saved["state"].astype(self.state.dtype), device_of(self.state))
        self.steps, self.lr = saved["steps"].copy(), saved["lr"].item()


class SGD(Optimizer):
    rule = "sgd"

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, max_norm)
        self.momentum = momentum

    def settings(self, step: int) -> tuple[float, ...]:
        return self.lr, self.momentum


class RMSProp(Optimizer):
    rule = "rmsprop"

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, max_norm)
        self.alpha, self.eps = alpha, eps

    def settings(self, step: int) -> tuple[float, ...]:
        return self.lr, self.alpha, self.eps


RMSprop = RMSProp  # as PyTorch spells it


class Adam(Optimizer):
    rule = "adam"
    default_lr = 1e-3

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float | None = None,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        max_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, self.default_lr if lr is None else lr, weight_decay, max_norm)
        self.betas, self.eps = betas, eps

    def settings(self, step: int) -> tuple[float, ...]:
        # Both averages start at zero; dividing by 1 - beta^step takes that bias out.
        beta1, beta2 = self.betas
        return self.lr / (1 - beta1**step), beta1, beta2, self.eps, 1 / (1 - beta2**step)


class Adamax(Adam):
    """Adam with a decaying maximum of `|gradient|` in place of the root mean square."""

    rule = "adamax"
    default_lr = 2e-3

    def settings(self, step: int) -> tuple[float, ...]:
        return super().settings(step)[:4]


class StepLR:
    """Multiplies the learning rate by `gamma` after every `step_size` calls of `step`."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        if step_size < 1:
            raise ValueError(f"step_size must be 1 or more, not {step_size}")
        self.optimizer, self.step_size, self.gamma = optimizer, step_size, gamma
        self.last_epoch = 0

    def step(self) -> None:
        self.last_epoch += 1
        if self.last_epoch % self.step_size == 0:
            self.optimizer.lr *= self.gamma
