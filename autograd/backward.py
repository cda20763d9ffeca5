"""The backward pass: the chain rule, applied from the output down to the leaves."""

from collections.abc import Iterator, Sequence
from typing import Any

from tinynli.autograd.function import Function, recording, watcher
from tinynli.autograd.tensor import Tensor, as_tensor
from tinynli.kernels.arrays import module_of
from tinynli.kernels.memory import keep_freed_memory


def node(tensor: Tensor) -> int:
    """A tensor's identity in the graph: the op that made it or, for a leaf, itself."""
    return id(tensor.creator or tensor)


def topological_order(root: Tensor) -> list[Tensor]:
    """All that `root` depends on, each after its own inputs. A loop: graphs can be very deep."""
    order, seen, stack = [], set(), [(root, False)]
    while stack:
        tensor, inputs_done = stack.pop()
        if inputs_done:
            order.append(tensor)
        elif (key := node(tensor)) not in seen:
            seen.add(key)
            stack.append((tensor, True))
            for x in tensor.creator.inputs if tensor.creator else ():
                if x.requires_grad:
                    stack.append((x, False))
    return order


def backpropagate(
    order: list[Tensor], seed: Tensor, create_graph: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each tensor of `order`, last first, with its gradient. Call it inside `recording`.

    In this order a tensor is reached only after all its uses, so its gradient is complete.
    """
    gradients: dict[int, Tensor | None] = dict.fromkeys(map(node, order))
    if order:
        gradients[node(order[-1])] = seed
    for tensor in reversed(order):
        gradient, op = gradients.pop(node(tensor)), tensor.creator
        if gradient is None:
            continue
        yield tensor, gradient
        if op is None:
            continue
        parts = None  # the rule runs only if one of its inputs is in `order`
        for i, x in enumerate(op.inputs):
            if (key := node(x)) in gradients:
                parts = parts or _run_rule(op, gradient)
                if (part := parts[i]) is not None:
                    part, so_far = _fit(part, x, op, create_graph), gradients[key]
                    gradients[key] = part if so_far is None else so_far + part


def _run_rule(op: Function, gradient: Tensor) -> Sequence[Any]:
    changes = 0
    for x in op.inputs:
        changes += x.changes[0]
    if changes != op.changes:
        raise RuntimeError(
            f"an input of {type(op).__name__} was changed after the forward pass, by an optimiser "
            "step or an assignment to .data: call backward first, or run the forward pass again"
        )
    watch = watcher.get()
    result = watch(op, "backward", gradient) if watch else op.backward(gradient)
    parts = result if isinstance(result, (tuple, list)) else (result,)
    if len(parts) != len(op.inputs):
        raise ValueError(
            f"{type(op).__name__}.backward gave {len(parts)} gradients for {len(op.inputs)} inputs"
        )
    return parts


def _fit(part: Any, x: Tensor, op: Function, create_graph: bool) -> Tensor:
    """Give a gradient x's shape and dtype. Broadcasting copied x, and copies' gradients add up."""
    if create_graph and not isinstance(part, Tensor):
        raise NotImplementedError(
            f"{type(op).__name__} has no higher-order gradient, because its backward pass works on "
            "raw arrays: use its reference form, or one of your own made of primitive ops"
        )
    gradient = as_tensor(part)
    if gradient._data.shape != x._data.shape:
        padded = (1,) * (gradient.ndim - x.ndim) + x.shape
        sizes = list(zip(padded, gradient.shape, strict=False))
        if gradient.ndim < x.ndim or any(ours not in (1, its) for ours, its in sizes):
            raise ValueError(
                f"{type(op).__name__}.backward gave a gradient of shape {gradient.shape} "
                f"for an input of shape {x.shape}"
            )
        copied = tuple(axis for axis, (ours, its) in enumerate(sizes) if ours != its)
        gradient = gradient.sum(copied).reshape(x.shape)
    return gradient if gradient._data.dtype == x._data.dtype else gradient.astype(x.dtype)


def first_gradient(root: Tensor, gradient: Any) -> Tensor:
    """Where the chain rule starts: the given gradient of `root`, or d root / d root = 1."""
    if not root.requires_grad:
        raise RuntimeError(
            "this tensor has no graph: give an input requires_grad=True, outside no_grad()"
        )
    if gradient is None:
        if root.size != 1:
            raise ValueError(f"a tensor of shape {root.shape} needs .sum(), or a gradient given")
        return Tensor(module_of(root.data).ones_like(root.data))
    seed = root.constant(gradient).to(root.device).astype(root.dtype)  # a copy, so ours to give
    if seed.shape != root.shape:
        raise ValueError(f"a gradient of shape {seed.shape} for a tensor of shape {root.shape}")
    return seed


def accumulate(root: Tensor, gradient: Any = None) -> None:
    """Tensor.backward. No `.grad` changes unless the whole pass succeeds."""
    keep_freed_memory()
    with recording(False):
        passed = backpropagate(topological_order(root), first_gradient(root, gradient))
        leaves = [(tensor, found.data) for tensor, found in passed if tensor.creator is None]
    given = set()
    for leaf, array in leaves:
        if leaf.grad is not None:
            leaf.grad = module_of(array).asarray(leaf.grad + array)
        else:  # each .grad must own its memory, but rules pass views and the same array around
            leaf.grad = array if array.base is None and id(array) not in given else array.copy()
            given.add(id(array))


def grad(
    output: Tensor,
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Any = None,
    create_graph: bool = False,
) -> tuple[Tensor, ...]:
    """d output / d input for each input, zero if unused. No `.grad` is touched.

    With `create_graph` the results have graphs of their own, and can be differentiated again.
    """
    inputs = [inputs] if isinstance(inputs, Tensor) else inputs
    if not all(x.requires_grad for x in inputs):
        raise RuntimeError("grad needs requires_grad=True on every input")
    asked = {node(x) for x in inputs}
    reached, order = set(asked), []
    for tensor in topological_order(output):  # keep only what lies between inputs and output
        sources = tensor.creator.inputs if tensor.creator else ()
        if node(tensor) in reached or any(node(x) in reached for x in sources):
            reached.add(node(tensor))
            order.append(tensor)
    with recording(create_graph):
        passed = backpropagate(order, first_gradient(output, grad_outputs), create_graph)
        found = {node(tensor): gradient for tensor, gradient in passed if node(tensor) in asked}
        return tuple(
            found[node(x)] * 1 if node(x) in found else Tensor(module_of(x.data).zeros_like(x.data))
            for x in inputs
        )
