# %% [markdown]
# # 10. Which words of a sentence matter?
#
# A mean gives "the" as much weight as "not". Liu, Sun, Lin and Wang (2016) let a sentence weigh its
# own words, and called it *inner attention*. We follow their equations, first for one sentence and
# then for a batch.

# %%
from functools import partial

import numpy as np

from tinynli.autograd import Ragged, Tensor, nn
from tinynli.lessons import check, quick_train, show_source
from tinynli.models import InnerAttention

DATA = "toy"  # the built-in synthetic corpus; "snli" downloads the real one

# %% [markdown]
# ## The equations
#
# A BiLSTM gives each token a vector $y_t$. Their mean is a first, rough summary:
#
# $$R_{\text{ave}} = \frac{1}{n} \sum_t y_t$$
#
# Each token is then looked at beside that summary, by a small layer, and gets one score. A softmax
# over the tokens turns scores into weights, and the weighted mean is the better summary.
#
# ### Exercise: one sentence
#
# `Y` is `[tokens, d]`, with $y_t$ as its rows. `Wy` and `Wh` are `[d, d]`, and `w` is `[d]`. Return
# `R_att, alpha`, in NumPy.
#
# $$M_t = \tanh(W_y y_t + W_h R_{\text{ave}})$$
#
# $$\alpha = \text{softmax}_t(w \cdot M_t)$$
#
# $$R_{\text{att}} = \sum_t \alpha_t y_t$$


# %%
def inner_attention(Y, Wy, Wh, w):
    # BEGIN SOLUTION
    M = np.tanh(Y @ Wy.T + Wh @ Y.mean(axis=0))
    e = np.exp(M @ w - (M @ w).max())
    alpha = e / e.sum()
    return alpha @ Y, alpha
    # END SOLUTION


# %%
solved = check(inner_attention)

# %% [markdown]
# ## A batch at a time
#
# On a `Ragged`, layers, `+` and `.tanh()` work token by token. Three methods work sentence by
# sentence. Here they are on two sentences, of two tokens and of one:

# %%
Y = Ragged(Tensor([[1.0], [3.0], [5.0]]), [2, 1])
summaries = Tensor([[10.0], [20.0]])

print("spread: ", Y.spread(summaries).values.data.ravel())  # each token gets its sentence's row
weights = Y.softmax()  # over each sentence's tokens
print("softmax:", weights.values.data.ravel())
print("sum:    ", Y.sum(weights).data.ravel())  # weighted; a Tensor with a row for each sentence

# %% [markdown]
# ### Exercise: the layer
#
# `R_ave` is a Tensor, `[sentences, d]`, and `Y` is a Ragged. Return `R_att`, a Tensor, and `alpha`,
# a Ragged. A layer is called: $W_y Y$ is `self.Wy(Y)`. It takes one line for each equation, and the
# engine supplies the backward pass.
#
# $$M = \tanh(W_y Y + W_h R_{\text{ave}})$$
#
# $$\alpha = \text{softmax}(w \cdot M)$$
#
# $$R_{\text{att}} = \sum \alpha Y$$


# %%
class MyAttention(nn.Module):
    def __init__(self, key_size, query_size, hidden_size):
        self.Wy = nn.Linear(key_size, hidden_size, bias=False)
        self.Wh = nn.Linear(query_size, hidden_size, bias=False)
        self.w = nn.Linear(hidden_size, 1, bias=False)

    def forward(self, R_ave, Y):
        # BEGIN SOLUTION
        M = (self.Wy(Y) + Y.spread(self.Wh(R_ave))).tanh()
        alpha = self.w(M).softmax()
        return Y.sum(alpha), alpha
        # END SOLUTION


# %% [markdown]
# ## Your layer trains the real model
#
# The model encodes both sentences with the same weights, and compares them with lesson 6's matching
# features. We train it with plain mean pooling, and then with your attention.

# %%
explanation = None
if check(MyAttention):
    for name, attention in ("mean pooling", None), ("your attention", MyAttention):
        run = quick_train(partial(InnerAttention, attention=attention), DATA, epochs=5)
        print(f"{name}: dev accuracy {run.results['scores']['dev']['accuracy']:.1%}")
    explanation = run.explain(
        "The two dogs are chasing the big cat in the park.", "The cat is not chased by the dog."
    )
explanation

# %% [markdown]
# Darker words got more weight. Read such pictures with care. Each $y_t$ has already seen the whole
# sentence, so the weights show where the model collected its summary, and not which words caused
# the answer. And one run of each model cannot tell a small gain from luck: lesson 15 returns to
# that.
#
# ## In tinynli

# %%
show_source("tinynli/models/inner_attention.py", "InnerAttention.encode", "InnerAttention.forward")
show_source("autograd/nn/attention.py", "reference_scores", "AdditiveAttention.forward")
