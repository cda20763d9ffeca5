"""gradcheck itself."""

import numpy as np
import pytest

from tests.support import normal
from tinynli.autograd import Function, GradcheckError, Tensor, gradcheck, nn, no_grad
from tinynli.autograd import functional as F

pytestmark = pytest.mark.gradcheck


def faulty(forward, backward):
    return type("Faulty", (Function,), {"forward": forward, "backward": backward}).apply


def test_the_report_names_the_input_and_the_element():
    wrong = np.ones((2, 3))
    wrong[1, 2] = 1.001
    add = faulty(lambda _, a, b: a + b, lambda _, g: (g, g * wrong))
    with pytest.raises(GradcheckError, match=r"input 1 .* 1 of 6 elements.* element \[1, 2\]"):
        gradcheck(add, [normal(2, 3), normal(2, 3)])


def test_the_report_names_a_parameter():
    layer, twice = nn.Linear(2, 2), faulty(lambda _, x: x.copy(), lambda _, g: 2 * g)
    with pytest.raises(GradcheckError, match="parameter bias"):
        gradcheck(
            lambda: layer.weight + twice(layer.bias), [], parameters=dict(layer.named_parameters())
        )


def test_a_softmax_whose_backward_is_zero_fails():
    softmax = faulty(lambda _, x: F.softmax(Tensor(x)).data, lambda _, g: g * 0)
    with pytest.raises(GradcheckError):
        gradcheck(softmax, [normal(4)])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.detach() * 2, "gradient of input 0"),
        (faulty(lambda _, x: x + 0, lambda _, g: g * np.nan), "gradient of input 0"),
        (lambda x: x * np.inf, "not finite"),
        (lambda x: F.dropout(x), "different outputs"),
        (faulty(lambda _, x: x.__iadd__(1), lambda _, g: g), "forward pass changed input 0"),
        (
            faulty(lambda _, x: x + 0, lambda op, g: (op.inputs[0].data.fill(0), g)[1]),
            "backward pass changed",
        ),
        (faulty(lambda _, x: x * 2, lambda _, g: g.data.__imul__(2)), "changed the gradient"),
    ],
)
def test_other_faults_are_named(function, message):
    with pytest.raises(GradcheckError, match=message):
        gradcheck(function, [normal(20)])


def test_nothing_to_check_is_no_pass():
    with pytest.raises(ValueError, match="nothing to check"):
        gradcheck(Tensor.exp, [Tensor([1.0])])
    with pytest.raises(ValueError, match="sample"):
        gradcheck(Tensor.exp, [normal(2)], sample=0)


def test_float32_is_checked_in_float64_and_left_as_it_was():
    x = normal(3, dtype=np.float32)
    array, y = x.data, x * x
    with no_grad():
        assert gradcheck(Tensor.exp, x)
        assert gradcheck(Tensor.exp, [y])
    assert x.data is array
    assert x.grad is None
    y.sum().backward()


def test_plain_arrays_and_one_tensor_given_twice():
    x = normal(3)
    assert gradcheck(lambda a, b: a * b.exp(), [x, x])
    assert gradcheck(F.cross_entropy, [np.eye(3), np.array([0, 2, 2])])
