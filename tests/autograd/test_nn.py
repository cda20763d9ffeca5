import numpy as np
import pytest

from tests.support import assert_close, host, normal, ragged
from tinynli.autograd import Ragged, Tensor, manual_seed, nn, optim
from tinynli.autograd import functional as F


class Net(nn.Module):
    def __init__(self):
        self.first = nn.Linear(2, 3)
        self.rest = [nn.Dropout(0.5), {"tied": self.first, "last": nn.Linear(3, 1, bias=False)}]
        self.scale = nn.Parameter(np.ones(1, np.float32), requires_grad=False)


def test_parameters_are_found_once_by_name():
    assert list(Net().state_dict()) == ["first.weight", "first.bias", "rest.1.last.weight", "scale"]


def test_a_state_is_a_copy_and_loads_whole_or_not_at_all():
    source, target = Net(), Net()
    state, before = source.state_dict(), target.state_dict()
    with pytest.raises(ValueError, match=r"scale has shape \(2,\).*extra is not a parameter"):
        target.load_state_dict(state | {"scale": np.ones(2), "extra": np.ones(1)})
    assert_close(target.first.weight, before["first.weight"], 0)
    target.load_state_dict(state)
    state["first.weight"] += 1
    assert_close(target.first.weight, source.first.weight, 0)


def test_train_and_eval_reach_every_module():
    net = Net()
    assert not any(module.training for module in net.eval().modules())
    assert net.train().rest[0].training


def test_dropout_drops_its_share_independently_and_repeats_with_a_seed():
    x = Tensor(np.ones((400, 2048), np.float32))
    manual_seed(3)
    first, second = F.dropout(x, 0.2).data, F.dropout(x, 0.2).data
    manual_seed(3)
    assert_close(F.dropout(x, 0.2), first, 0)
    assert np.unique(first).tolist() == [0, 1.25]
    assert abs(first.mean() - 1) < 0.003
    for a, b in (first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1]):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.005
    assert nn.Dropout(0.2).eval()(x) is x
    assert not F.dropout(x, 1).data.any()


def test_shared_dropout_has_one_mask_a_sequence():
    y = host(nn.Dropout(0.5, shared=True)(Ragged(np.ones((1, 64)), [2, 2], [0] * 4)))
    assert (y[0] == y[1]).all()
    assert (y[1] != y[2]).any()


def test_orthogonal_blocks():
    for block in nn.init.orthogonal((12, 4)).reshape(3, 4, 4):
        assert_close(block @ block.T, np.eye(4), 1e-6)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Embedding(3, 2)([-1]), "id -1"),
        (lambda: nn.Embedding(3, 2)([0.5]), "integers"),
        (lambda: nn.Linear(3, 2)(normal(2, 4)), "takes 3 features"),
        (lambda: nn.LSTM(3, 2)(ragged([2], 4)), "takes 3 features"),
        (lambda: nn.LSTM(3, 2)(normal(3)), "3 axes"),
        (lambda: nn.LSTM(3, 2)(ragged([2], 3), normal(1, 1, 2)), "a pair"),
        (lambda: nn.GRU(3, 2)(ragged([2], 3), normal(1, 2, 2)), "initial state"),
        (lambda: nn.GRU(3, 2, sequence=nn.fused_lstm)(ragged([2], 3)), "do not fit"),
        (lambda: nn.GRUCell(3, 2)(normal(4, 3), normal(5, 2)), "does not fit"),
        (lambda: nn.Maxout()(normal(3)), "even number"),
        (lambda: nn.Dropout(1.5)(normal(3)), "from 0 to 1"),
        (lambda: nn.Linear(1, 1).to("tpu"), "unknown device"),
        (lambda: optim.Adam([]), "no parameter"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises((ValueError, TypeError, IndexError, RuntimeError), match=message):
        mistake()


def test_an_optimiser_follows_a_parameter_that_was_loaded_after_it_was_made():
    layer = nn.Linear(1, 1, bias=False)
    optimizer = optim.SGD(layer.parameters(), 0.5)
    for _ in range(2):
        layer.load_state_dict({"weight": [[4]]})
        layer.weight.grad = np.ones((1, 1), np.float32)
        optimizer.step()
        assert layer.weight.item() == 3.5


def test_an_optimiser_follows_freezing_and_thawing():
    a, b = nn.Parameter(np.zeros(1)), nn.Parameter(np.zeros(2), requires_grad=False)
    optimizer = optim.SGD([a, b], 1.0, momentum=0.5)
    for thawed in (True, False), (True, True), (False, True):
        a.requires_grad, b.requires_grad = thawed
        a.grad, b.grad = np.ones(1), np.ones(2)
        optimizer.step()
    assert (a.data.tolist(), b.data.tolist()) == ([-2.5], [-2.5, -2.5])


def test_a_copy_of_some_rows_may_change_without_spoiling_another_graph():
    table, layer = nn.Embedding.from_pretrained(np.eye(2)), nn.Linear(2, 1)
    loss, other = layer(table([0])).sum(), table([1])
    other.data = other.data * 2
    loss.backward()
    assert layer.weight.grad.tolist() == [[1, 0]]
