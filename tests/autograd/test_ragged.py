import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.autograd.cases import Source
from tests.support import assert_close, host, normal, ragged, tensor
from tinynli.autograd import Ragged, nn, no_grad
from tinynli.autograd import functional as F


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@given(st.data())
def test_each_sequence_is_treated_as_if_alone(data):
    s = Source(data)
    lengths = s.lengths()
    x, y = s.ragged(lengths, 2), s.ragged(s.lengths(len(lengths)), 2)
    queries, scores = s.tensor((len(lengths), 2)), F.align(x, y)
    for i, length in enumerate(lengths):
        a, b, q = host(x[i]), host(y[i]), host(queries[i])
        assert_close(x.sum()[i], a.sum(0))
        assert_close(x.mean()[i], a.sum(0) / max(length, 1))
        assert_close(x.max()[i], a.max(0) if length else np.zeros(2))
        assert_close(x.softmax()[i], softmax(a, 0))
        assert_close(x.reverse()[i], a[::-1])
        assert_close((x + x.spread(queries))[i], a + q)
        assert_close(x.sum(x.dot(queries))[i], a @ q @ a)
        assert_close(x.to_padded(5)[i], np.pad(a, ((0, 5 - length), (0, 0))))
        assert_close(scores.matrix(i), a @ b.T)
        assert_close((scores.softmax() @ y)[i], softmax(a @ b.T, 1) @ b)
        assert_close((scores.T.softmax() @ x)[i], softmax(b @ a.T, 1) @ a)
        assert_close(F.concatenate([x, y])[len(x) + i], b)


def test_padding_is_ignored_whatever_it_holds():
    padded = tensor([[[1], [np.nan]], [[2], [3]]])
    total = Ragged.from_padded(padded, [1, 2]).sum()
    total.sum().backward()
    assert (total.data.tolist(), padded.grad.tolist()) == ([[1], [5]], [[[1], [0]], [[1], [1]]])


def test_an_embedding_keeps_each_word_once_through_a_linear_layer():
    embed, linear = nn.Embedding(9, 3), nn.Linear(3, 2)
    x = linear(embed(Ragged.from_sequences([[5, 5, 7], [], [7, 5]]))).tanh()
    assert (x.rows.shape, x.lengths.tolist()) == ((2, 2), [3, 0, 2])
    assert_close(x, linear(embed([5, 5, 7, 7, 5])).tanh(), 1e-6)


def test_equal_sequences_are_found():
    x, copies = Ragged(normal(3, 1), [2, 0, 2, 2, 0], [0, 1, 0, 1, 1, 0]).distinct()
    assert (x.index.tolist(), x.lengths.tolist()) == ([0, 1, 1, 0], [2, 0, 2])
    assert copies.tolist() == [0, 1, 0, 2, 1]


def test_a_look_under_no_grad_does_not_cut_the_graph():
    x = Ragged(normal(2, 1), [3], [0, 0, 1])
    with no_grad():
        x.sum()
    x.sum().backward()
    assert x.rows.grad.tolist() == [[2], [1]]


def test_tied_maxima_share_and_nan_shows():
    x = Ragged(tensor([[2], [2], [1], [1], [np.nan], [0]]), [3, 3])
    x.max()[0].backward()
    assert x.rows.grad[:3].tolist() == [[0.5], [0.5], [0]]
    assert np.isnan(host(x.max())[1, 0])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: Ragged(x.rows, [2, 2]),
        lambda x: Ragged(x.rows, [4, -1]),
        lambda x: Ragged(x.rows, [1.5, 1.5]),
        lambda x: Ragged(x.rows, [1], [3]),
        lambda x: x + ragged([1, 2], 2),
        lambda x: x.spread(normal(3, 2)),
        lambda x: x.dot(normal(2, 5)),
        lambda x: x.sum(x),
        lambda x: x.to_padded(1),
        lambda x: F.take(x.rows, [3]),
        lambda x: F.align(x, ragged([3], 2)),
        lambda x: F.align(x, x) @ ragged([1, 2], 2),
        lambda x: F.align(x, x).map(lambda scores: scores[:2]),
        lambda x: Ragged.from_padded(normal(2, 3, 1), [4, 1]),
    ],
)
def test_what_does_not_fit_is_refused_before_a_kernel_reads_past_it(mistake):
    with pytest.raises((ValueError, IndexError)):
        mistake(ragged([2, 1], 2))


def test_the_index_is_its_own():
    index = np.array([0, 1])
    x = Ragged(normal(2, 1), [2], index)
    index[1] = 7
    assert x.index.tolist() == [0, 1]
