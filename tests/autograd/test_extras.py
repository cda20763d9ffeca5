"""Drawing a graph, and finding a NaN."""

import numpy as np
import pytest

from tinynli.autograd import Tensor, detect_nan, draw


def test_a_drawing_shows_ops_shapes_and_gradients(tmp_path):
    x = Tensor([1, 2], requires_grad=True)
    y = (x * 7).sum()
    drawing = draw(y, {"<x>": x})
    for text in "Multiply", "Sum", "shape (2,)", "grad [7, 7]", "value 21", "&lt;x&gt;":
        assert text in drawing._repr_svg_()
    drawing.save(tmp_path / "graph.png")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    assert x.grad is None


def test_a_huge_graph_is_not_drawn():
    y = Tensor(1.0, requires_grad=True)
    for _ in range(600):
        y = y + 1
    with pytest.raises(ValueError, match="601 tensors"):
        draw(y)


@pytest.mark.parametrize(
    ("value", "function", "message"),
    [
        (-1.0, lambda x: (x * 2).log().exp(), "Log made a NaN in its forward"),
        (0.0, lambda x: x.sqrt() * 0, "Sqrt made a NaN in its backward"),
        (np.nan, lambda x: x.exp(), "Exp was given a NaN"),
    ],
)
def test_the_op_that_first_made_a_nan_is_named(value, function, message):
    x = Tensor(value, requires_grad=True)
    with np.errstate(all="ignore"):
        with detect_nan(), pytest.raises(FloatingPointError, match=message):
            function(x).backward()
        function(x).backward()  # the switch is off again
