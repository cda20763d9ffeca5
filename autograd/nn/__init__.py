"""Layers. Names, arguments and parameter layouts follow PyTorch's."""

from tinynli.autograd.nn import init
from tinynli.autograd.nn.attention import AdditiveAttention, DotProductAttention
from tinynli.autograd.nn.cells import GRUCell, LSTMCell, Weights, gru_step, lstm_step
from tinynli.autograd.nn.layers import (
    Conv1d,
    CrossEntropyLoss,
    Dropout,
    Embedding,
    Linear,
    Maxout,
    ReLU,
    Softmax,
    Tanh,
    WeightNormLinear,
)
from tinynli.autograd.nn.module import Module, ModuleList, Parameter, Sequential
from tinynli.autograd.nn.recurrent import GRU, LSTM
from tinynli.autograd.nn.sequences import (
    SequenceFunction,
    fused,
    fused_gru,
    fused_lstm,
    reference_gru,
    reference_lstm,
    unrolled,
)
from tinynli.autograd.nn.transformer import GELU, LayerNorm, MultiheadAttention

__all__ = [
    "GELU",
    "GRU",
    "LSTM",
    "AdditiveAttention",
    "Conv1d",
    "CrossEntropyLoss",
    "DotProductAttention",
    "Dropout",
    "Embedding",
    "GRUCell",
    "LSTMCell",
    "LayerNorm",
    "Linear",
    "Maxout",
    "Module",
    "ModuleList",
    "MultiheadAttention",
    "Parameter",
    "ReLU",
    "SequenceFunction",
    "Sequential",
    "Softmax",
    "Tanh",
    "WeightNormLinear",
    "Weights",
    "fused",
    "fused_gru",
    "fused_lstm",
    "gru_step",
    "init",
    "lstm_step",
    "reference_gru",
    "reference_lstm",
    "unrolled",
]
