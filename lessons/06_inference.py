# %% [markdown]
# # 6. Does one sentence follow from another?
#
# Natural language inference gives a model a *premise* and a *hypothesis*. If the premise is true,
# is the hypothesis true (entailment), false (contradiction), or still open (neutral)? Before we
# build anything clever, we find out how far simple tricks go.
#
# The built-in corpus is synthetic: a program describes small scenes and works out the labels. Its
# figures say nothing about real language. For that, change the one line below to use SNLI, a corpus
# of 570,000 pairs that people wrote. A corpus has three parts: we learn from *train*, compare
# models on *dev*, and keep *test* for the very end.

# %%
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np

from tinynli.autograd import functional as F
from tinynli.autograd import nn
from tinynli.data.corpora import load_corpus
from tinynli.data.tokens import tokenise
from tinynli.lessons import check, quick_train, show_source

DATA = "toy"  # the built-in synthetic corpus; "snli" downloads the real one
corpus = load_corpus(DATA)
for premise, hypothesis, label in corpus.train[:6]:
    print(f"{label}\n  {' '.join(premise)}\n  {' '.join(hypothesis)}")

# %% [markdown]
# ## Words
#
# Text is first cut into *tokens*. Splitting off "n't" lets a model learn negation once, for all
# verbs.

# %%
tokenise("The dog isn't chasing Ann's cat.")

# %% [markdown]
# ### Exercise: word overlap
#
# Both sentences are tuples of tokens. Return the share of the hypothesis's tokens that the premise
# also has, ignoring letter case. A token that the hypothesis has twice counts twice.


# %%
def overlap(premise, hypothesis):
    # BEGIN SOLUTION
    known = {word.lower() for word in premise}
    return sum(word.lower() in known for word in hypothesis) / len(hypothesis)
    # END SOLUTION


# %%
if check(overlap):
    for name in corpus.classes:
        shares = [overlap(p, h) for p, h, label in corpus.dev if label == name]
        print(f"{name:14} {np.mean(shares):.0%}")

# %% [markdown]
# Overlap hints at neutral, which adds details. It cannot tell the other two apart: one changed
# word, or one "not", turns entailment into contradiction.
#
# ## Vectors, and a bag of words
#
# A network needs numbers, so each word $w$ gets a learned vector $e_w$: a row of a table, as in
# lesson 3. The simplest vector for a sentence is the mean of its words', each passed through one
# layer:
#
# $$s = \frac{1}{n} \sum_{t=1}^{n} \text{ReLU}(W e_{w_t} + b)$$


# %%
class Bag(nn.Module):
    def __init__(self, embed, hidden):
        self.embed, self.layer = embed, nn.Linear(embed.width, hidden)

    def forward(self, sentences):
        return self.layer(self.embed(sentences)).relu().mean()  # one row for each sentence


# %% [markdown]
# The classifier must *compare* two such vectors, $p$ and $h$. It could learn to, but it learns much
# sooner if it is handed their product and difference.
#
# ### Exercise: the matching features
#
# `p` and `h` are Tensors of shape `[pairs, d]`. Return a Tensor of `[pairs, 4 d]`, with
# `F.concatenate`, which works as NumPy's does. Here $\odot$ multiplies element by element, and $[a;
# b]$ sets $a$ and $b$ side by side.
#
# $$\text{match} = [\, p;\; p \odot h;\; p - h;\; h \,]$$


# %%
def match(p, h):
    # BEGIN SOLUTION
    return F.concatenate([p, p * h, p - h, h], axis=1)
    # END SOLUTION


# %% [markdown]
# ## What does the hypothesis give away?
#
# We train the model twice. The second time it never sees the premise, so it cannot be inferring
# anything. Whatever it gets right comes from the way that hypotheses were written.


# %%
class Model(nn.Module):
    def __init__(self, embed, classes, hidden, blind=False):
        self.bag, self.blind = Bag(embed, hidden), blind
        self.classify = nn.Sequential(nn.Linear(4 * hidden, 64), nn.ReLU(), nn.Linear(64, classes))

    def forward(self, premises, hypotheses):
        p, h = self.bag(premises), self.bag(hypotheses)
        return self.classify(match(0 * p if self.blind else p, h))


if check(match):
    scores = {
        "commonest label": max(Counter(p.label for p in corpus.dev).values()) / len(corpus.dev)
    }
    for name, blind in ("hypothesis alone", True), ("bag of words", False):
        run = quick_train(Model, DATA, blind=blind, epochs=6)
        scores[name] = run.results["scores"]["dev"]["accuracy"]
    bars = plt.barh(list(scores), list(scores.values()))
    plt.bar_label(bars, fmt="{:.0%}")
    plt.gca().set(xlabel="dev accuracy", xlim=(0, 1))
    plt.show()

# %% [markdown]
# The blind model beats guessing. In our corpus, a hypothesis with many details is more often
# neutral. On SNLI, whose hypotheses people wrote to order, a blind model gets about two thirds
# right: "nobody" and "sleeping" point to contradiction. That, and not one third, is the level for a
# real model to beat.
#
# And the bag of words has a ceiling. "The dog is chasing the cat" and "The cat is chasing the dog"
# get the very same vector. To tell them apart, a model must read in order.
#
# ## In tinynli

# %%
show_source("tinynli/models/bag_of_words.py", "BagOfWords")
