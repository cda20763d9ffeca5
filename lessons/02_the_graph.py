# %% [markdown]
# # 2. In what order must gradients flow back?
#
# Lesson 1's `send_back` gives right answers. It is also hopelessly slow, and this lesson finds out
# why.

# %%
from tinynli.autograd import Tensor, draw
from tinynli.lessons import check, show_source


class Value:
    def __init__(self, data, parents=()):
        self.data, self.parents, self.grad = data, parents, 0.0


def add(a, b):
    return Value(a.data + b.data, [(a, 1.0), (b, 1.0)])


# %% [markdown]
# ## A graph, and not a tree
#
# Results and their parents form a graph. tinynli can draw one. Here `b` is used twice, so its
# gradient is the sum of two parts.

# %%
a = Tensor(1.0, requires_grad=True)
b = a * 2
c = b.tanh() + b
draw(c, {"a": a, "b": b, "c": c})

# %% [markdown]
# `send_back` walks every *path* from the output to an input, and each reuse doubles the number of
# paths:
#
# $$y_{k+1} = y_k + y_k \qquad \text{gives } 2^n \text{ paths after } n \text{ steps}$$


# %%
def doubled(times):
    y = x = Value(1.0)
    for _ in range(times):
        y = add(y, y)
    return x, y


def calls_of_send_back(value):
    return 1 + sum(calls_of_send_back(parent) for parent, _ in value.parents)


for times in 5, 10, 15:
    print(f"{times} additions: {calls_of_send_back(doubled(times)[1]):,} calls")

# %% [markdown]
# A recurrent network reuses its state at every word, so one sentence would take years.
#
# ## Visit each node once
#
# The cure is to wait. Let a node collect the parts from *all* its uses, and only then pass the
# total on. For that we need a list in which every node comes after its parents, a *topological
# order*. Read backwards, it reaches a node only after everything that uses it.
#
# ### Exercise: the order
#
# Return a list of `root` and all the Values that it depends on, each once and each after its
# parents. Remember that `node.parents` holds pairs, `(parent, local)`. Recursion is fine here.


# %%
def topological_order(root):
    # BEGIN SOLUTION
    order, seen = [], set()

    def visit(node):
        if node not in seen:
            seen.add(node)
            for parent, _ in node.parents:
                visit(parent)
            order.append(node)

    visit(root)
    return order
    # END SOLUTION


# %% [markdown]
# ### Exercise: the backward pass
#
# `order` is such a list, with the loss last. Every `.grad` starts at 0. Set each node's `.grad` to
# the slope of the loss with respect to it, in one pass over the list. Return nothing.
#
# $$\frac{\partial L}{\partial L} = 1$$
#
# $$
# \frac{\partial L}{\partial a} = \sum_{y \text{ that use } a} \frac{\partial L}{\partial y} \,
# \frac{\partial y}{\partial a}
# $$


# %%
def backward(order):
    # BEGIN SOLUTION
    order[-1].grad = 1.0
    for node in reversed(order):
        for parent, local in node.parents:
            parent.grad += node.grad * local
    # END SOLUTION


# %%
if all([check(topological_order), check(backward)]):
    x, y = doubled(50)
    backward(topological_order(y))
    print(f"the gradient is {x.grad:,.0f}, and 2^50 is {2**50:,}")

# %% [markdown]
# Each edge is now crossed once. So *all* the slopes together cost about as much as the function
# did, however many inputs it has. This is reverse mode, or backpropagation.
#
# ## In tinynli
#
# The real sort keeps its own stack, because Python's gives out after a thousand nested calls and a
# long sequence is deeper than that. A node is pushed twice: once to visit its inputs, and once to
# be listed after them.

# %%
show_source("autograd/backward.py", "topological_order", "backpropagate")
