"""An unpruned, interpolated Kneser-Ney model, as sorted arrays.

p(w | context) = (count - D) / total + D * distinct / total * p(w | a context one token shorter)

The longest n-grams have their counts, and a shorter one the number of distinct tokens seen before it. A context is a
node of a trie that is read backwards from the latest token: its key is `parent * size + token`, and its number is its
key's rank. An n-gram's key is `context * size + token`, so a context's n-grams lie side by side.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from t2t.data.vocabulary import END, START


def _discount(counts: np.ndarray) -> float:
    """Ney's estimate, with one of each added so that a tiny corpus gets a value between 0 and 1."""
    once, twice = (counts == 1).sum() + 1, (counts == 2).sum() + 1
    return float(once / (once + 2 * twice))


class Level(nn.Module):
    """The n-grams of one length."""

    contexts: Tensor
    backoffs: Tensor  # for each context, the weight of the shorter one
    grams: Tensor
    weights: Tensor  # for each n-gram, its discounted share of its context

    def __init__(self) -> None:
        super().__init__()
        for name in ("contexts", "backoffs", "grams", "weights"):
            self.register_buffer(name, torch.empty(0))
        self.register_load_state_dict_pre_hook(Level._take_sizes)

    def _take_sizes(self, state: Mapping[str, Tensor], prefix: str, *rest: Any) -> None:
        for name, buffer in list(self.named_buffers()):
            setattr(self, name, torch.empty_like(state.get(prefix + name, buffer), device=buffer.device))

    def set_counts(self, counts: np.ndarray, size: int, discount: float | None) -> None:
        discount = _discount(counts) if discount is None else discount
        context = self.grams.numpy() // size
        totals = np.bincount(context, counts)
        self.backoffs = torch.from_numpy(discount * np.bincount(context) / totals).float()
        self.weights = torch.from_numpy((counts - discount) / totals[context]).float()


class KneserNey(nn.Module):
    def __init__(self, order: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.levels = [Level() for _ in range(order)]
        for length, level in enumerate(self.levels, 1):
            self.add_module(f"order{length}", level)

    def count(self, tokens: np.ndarray, offsets: np.ndarray, discounts: Sequence[float] | None = None) -> None:
        """Learn from texts that lie one after another. `discounts` has one for each order, from 1."""
        targets = np.insert(tokens.astype(np.int32), offsets[1:], END)
        starts = offsets[:-1] + np.arange(len(offsets) - 1)
        earlier = targets
        node = np.zeros(len(targets), np.int64)
        shorter = None
        for length, level in enumerate(self.levels):
            if length:
                earlier = np.roll(earlier, 1)
                earlier[starts] = START
            contexts, node = np.unique(node * self.size + (earlier if length else 0), return_inverse=True)
            grams, first, gram = np.unique(node * self.size + targets, return_index=True, return_inverse=True)
            level.contexts, level.grams = torch.from_numpy(contexts), torch.from_numpy(grams)
            if shorter is not None:
                discount = discounts[length - 1] if discounts else None
                self.levels[length - 1].set_counts(np.bincount(shorter[first]), self.size, discount)
            shorter = gram
        self.levels[-1].set_counts(np.bincount(gram), self.size, discounts[-1] if discounts else None)

    def forward(self, contexts: Tensor) -> Tensor:
        """`[rows, order - 1]` tokens, the latest first, to `[rows, size]` probabilities."""
        rows = torch.arange(len(contexts), device=contexts.device)
        node = torch.zeros_like(rows)
        scale = torch.ones(len(rows), device=rows.device)
        found = []
        for length, level in enumerate(self.levels):
            key = node * self.size + (contexts[rows, length - 1] if length else 0)
            node = torch.searchsorted(level.contexts, key).clamp(max=len(level.contexts) - 1)
            seen = level.contexts[node] == key
            rows, node = rows[seen], node[seen]
            found.append((level, rows, node))

        # From the longest context down, each order gets the mass that the longer ones left.
        result = scale.new_zeros(len(contexts), self.size)
        for level, rows, node in reversed(found[1:]):
            begin, end = (torch.searchsorted(level.grams, (node + side) * self.size) for side in (0, 1))
            owner = torch.repeat_interleave(end - begin)
            gram = torch.arange(len(owner), device=owner.device) + (end - (end - begin).cumsum(0))[owner]
            result[rows[owner], level.grams[gram] % self.size] += scale[rows[owner]] * level.weights[gram]
            scale[rows] *= level.backoffs[node]
        unigrams = self.levels[0]
        shared = (unigrams.backoffs / self.size).repeat(self.size).index_add(0, unigrams.grams, unigrams.weights)
        return result.addr_(scale, shared)
