"""Seeded random calls of each operator, for `assert_parity`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from t2t_kernels.additive_scores.function import additive_scores
from t2t_kernels.bfloat16 import bfloat16_products
from t2t_kernels.coarse_to_fine.function import coarse_to_fine
from t2t_kernels.dual_attention.function import dual_attention
from t2t_kernels.field_gated_cell.function import field_gated_cell
from t2t_kernels.field_gated_lstm.function import field_gated_lstm
from t2t_kernels.linear.function import linear
from t2t_kernels.linear_cross_entropy.function import linear_cross_entropy
from t2t_kernels.linear_cross_entropy.sample import IGNORED, WordSample
from t2t_kernels.linear_top_k.function import linear_top_k
from t2t_kernels.parity import Problem
from t2t_kernels.ragged import Ragged
from t2t_kernels.screened_top_k.function import ScreenedLinear, screened_top_k
from t2t_kernels.screened_top_k.reference import Beams, Screen

# One small, awkward call of each operator.
SMALL_SIZES = {
    "field_gated_cell": (5, 21),
    "field_gated_lstm": ([3, 0, 5, 1], 21),
    "dual_attention": ([3, 2, 0, 4], [5, 0, 2, 19], 21),
    "additive_scores": ([3, 2, 0, 4], [5, 0, 2, 11], 21),
    "coarse_to_fine": ([3, 2, 0, 4], [[2, 3], [], [2], [1, 17, 1]], 21),
    "linear_cross_entropy": (6, 21, 37),
    "sampled_cross_entropy": (6, 21, 37),
}
SMALL_SIZES_WITHOUT_GRADIENTS = {"linear_top_k": (5, 21, 150, 3)}


def with_bfloat16_products(problem: Problem) -> Problem:
    """Holds the CPU's bfloat16 products to the reference in bfloat16. They take and give float32."""
    dtypes = {name: output.dtype for name, output in problem.call("reference", **problem.inputs).items()}

    def call(backend: str, **inputs: Tensor) -> dict[str, Tensor]:
        if backend == "reference":
            return problem.call(backend, **inputs)
        with bfloat16_products():
            outputs = problem.call(backend, **{name: x.float() for name, x in inputs.items()})
        return {name: output.to(dtypes[name]) for name, output in outputs.items()}

    return Problem(call, problem.inputs, problem.reduction)


@dataclass
class Problems:
    device: str | torch.device = "cpu"
    dtype: torch.dtype = torch.float32
    spread: float = 1.0  # the inputs' standard deviation; a large one saturates the gates
    spare: int = 0  # tokens after the last row, and steps beyond the longest
    contiguous: bool = True

    def __post_init__(self) -> None:
        self.generator = torch.Generator().manual_seed(0)

    def normal(self, *shape: int, spread: float | None = None, dtype: torch.dtype | None = None) -> Tensor:
        values = torch.randn(*shape, 2, generator=self.generator) * (self.spread if spread is None else spread)
        values = values.to(self.device, dtype or self.dtype)[..., 0]
        return values.contiguous() if self.contiguous else values

    def ragged(self, lengths: Sequence[int]) -> tuple[Ragged, int]:
        layout = Ragged.from_lengths(lengths, self.device, max(lengths, default=0) + self.spare)
        return layout, layout.tokens + self.spare

    def field_gated_cell(self, batch: int, hidden: int, fields: bool = True) -> Problem:
        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            h, c = field_gated_cell(x["gates"], x["cell"], x.get("field_gates"), backend=backend)
            return {"h": h, "c": c}

        inputs = {"gates": self.normal(batch, 4 * hidden), "cell": self.normal(batch, hidden, dtype=torch.float32)}
        if fields:
            inputs["field_gates"] = self.normal(batch, 2 * hidden)
        return Problem(call, inputs, reduction=3)

    def field_gated_lstm(self, lengths: Sequence[int], hidden: int, fields: bool = True) -> Problem:
        layout, tokens = self.ragged(lengths)

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            states, (h, c) = field_gated_lstm(
                x["gates"], x["weight"], layout, x.get("field_gates"), (x["h"], x["c"]), backend=backend
            )
            return {"states": states, "last h": h, "last c": c}

        inputs = {
            "gates": self.normal(tokens, 4 * hidden),
            "weight": self.normal(4 * hidden, hidden, spread=hidden**-0.5),
            "h": self.normal(layout.rows, hidden, spread=0.5),
            "c": self.normal(layout.rows, hidden, dtype=torch.float32),
        }
        if fields:
            inputs["field_gates"] = self.normal(tokens, 2 * hidden)
        return Problem(call, inputs, reduction=max(4 * hidden, tokens))

    def dual_attention(
        self,
        text_lengths: Sequence[int],
        table_lengths: Sequence[int],
        width: int,
        fields: bool = True,
        value_width: int | None = None,
        field_width: int | None = None,
    ) -> Problem:
        (text, queries), (table, tokens) = self.ragged(text_lengths), self.ragged(table_lengths)

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            pairs = x.get("field_queries"), x.get("field_keys")
            context, gamma = dual_attention(
                x["queries"], x["keys"], x["values"], text, table, *pairs, scale=width**-0.5, backend=backend
            )
            return {"context": context, "gamma": gamma}

        odd = int(width < 100)  # small problems vary the widths, to catch one taken for another
        value_width, field_width = value_width or width + odd, field_width or width + 2 * odd
        inputs = {
            "queries": self.normal(queries, width),
            "keys": self.normal(tokens, width),
            "values": self.normal(tokens, value_width),
        }
        if fields:
            inputs |= {
                "field_queries": self.normal(queries, field_width),
                "field_keys": self.normal(tokens, field_width),
            }
        return Problem(call, inputs, reduction=max(width + field_width, value_width, text.steps, table.steps))

    def additive_scores(self, text_lengths: Sequence[int], table_lengths: Sequence[int], width: int) -> Problem:
        (text, queries), (table, tokens) = self.ragged(text_lengths), self.ragged(table_lengths)

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            return {"scores": additive_scores(x["queries"], x["keys"], x["vector"], text, table, backend=backend)}

        inputs = {
            "queries": self.normal(queries, width),
            "keys": self.normal(tokens, width),
            "vector": self.normal(width),
        }
        return Problem(call, inputs, reduction=max(width, int(text.lengths.cpu() @ table.lengths.cpu())))

    def coarse_to_fine(
        self, text_lengths: Sequence[int], tables: Sequence[Sequence[int]], width: int, within_records: bool = True
    ) -> Problem:
        """Each table is its records' lengths."""
        text, queries = self.ragged(text_lengths)
        records, _ = self.ragged([len(table) for table in tables])
        record_tokens, tokens = self.ragged([size for table in tables for size in table] + [0] * self.spare)
        steps = max(map(sum, tables), default=0) + self.spare

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            arguments = x["word_scores"], x["record_scores"], x["values"], text, records, record_tokens
            context, alpha = coarse_to_fine(*arguments, within_records=within_records, backend=backend)
            return {"context": context, "alpha": alpha}

        inputs = {
            "word_scores": self.normal(queries, steps, dtype=torch.float32),
            "record_scores": self.normal(queries, records.steps, dtype=torch.float32),
            "values": self.normal(tokens, width),
        }
        return Problem(call, inputs, reduction=max(width, steps, text.steps))

    def linear(self, rows: int, size: int, outputs: int, tanh: bool = True, bias: bool = True) -> Problem:
        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            return {"outputs": linear(x["inputs"], x["weight"], x.get("bias"), tanh, backend=backend)}

        inputs = {"inputs": self.normal(rows, size), "weight": self.normal(outputs, size, spread=size**-0.5)}
        return Problem(call, inputs | ({"bias": self.normal(outputs)} if bias else {}), max(rows, size, outputs))

    def linear_cross_entropy(self, tokens: int, size: int, words: int) -> Problem:
        targets = torch.randint(words, (tokens + self.spare,), generator=self.generator).to(self.device)
        targets[tokens:] = IGNORED

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            return {"losses": linear_cross_entropy(x["hidden"], x["weight"], x["bias"], targets, backend=backend)}

        inputs = {
            "hidden": self.normal(len(targets), size),
            "weight": self.normal(words, size, spread=size**-0.5),
            "bias": self.normal(words),
        }
        return Problem(call, inputs, reduction=max(size, words, tokens))

    def sampled_cross_entropy(self, tokens: int, size: int, words: int) -> Problem:
        """The sample is the targets, about a third of the other words, and the spare ones."""
        exact = self.linear_cross_entropy(tokens, size, words)
        is_drawn = torch.rand(words, generator=self.generator) < 0.3
        targets = torch.randint(words, (tokens + self.spare,), generator=self.generator)
        is_drawn[targets] = is_drawn[-1] = True
        log_chances = (-3 * torch.rand(words, generator=self.generator)).index_fill(0, targets, 0)
        sample = WordSample(
            torch.cat([is_drawn.nonzero()[:, 0], torch.full((self.spare,), words - 1)]).to(self.device),
            torch.cat([log_chances[is_drawn], torch.full((self.spare,), torch.inf)]).to(self.device),
        )
        targets[tokens:] = IGNORED
        targets = targets.to(self.device)

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            layer = x["hidden"], x["weight"], x["bias"]
            return {"losses": linear_cross_entropy(*layer, targets, sample=sample, backend=backend)}

        return Problem(call, exact.inputs, exact.reduction)

    def linear_top_k(self, rows: int, size: int, words: int, k: int = 3) -> Problem:
        """A fifth of the words are banned. The best are checked through their scores, since near ties may swap."""
        bits = torch.rand(rows, (words + 7) // 8, 8, generator=self.generator) < 0.2
        banned = (bits.long() << torch.arange(8)).sum(2).to(self.device, torch.uint8)
        chosen = torch.randint(words, (rows, 3), generator=self.generator).to(self.device)

        def call(backend: str, **x: Tensor) -> dict[str, Tensor]:
            layer = nn.Linear(size, words, device="meta")
            layer.weight, layer.bias = nn.Parameter(x["weight"]), nn.Parameter(x["bias"])
            best = linear_top_k(x["hidden"], layer, k, banned, chosen, backend=backend)
            rescored = linear_top_k(x["hidden"], layer, 1, None, best.words, backend=backend).chosen_scores
            scores = {"scores": best.scores, "scores of the words": rescored, "chosen scores": best.chosen_scores}
            return {name: score.masked_fill(score == -torch.inf, 1) for name, score in scores.items()}

        inputs = self.linear_cross_entropy(rows, size, words).inputs
        return Problem(call, inputs | {"hidden": inputs["hidden"][:rows]}, max(size, words), differentiable=False)

    def screened_top_k(self, rows: int, size: int, words: int, k: int, tail: int, rank: int, beams: int = 0) -> Problem:
        """The screen is random, so which words it picks, and which groups it opens, shows in every score.

        Half the words are banned. The rows fall into at most `beams` beams of uneven sizes.
        """
        banned = torch.randint(256, (rows, (words + 7) // 8), generator=self.generator).to(self.device, torch.uint8)
        chosen = torch.randint(-1, words + 1, (rows, 4), generator=self.generator).to(self.device)
        ids = torch.randint(beams, (rows,), generator=self.generator).sort().values if beams else None
        so_far = self.normal(rows, spread=2) if beams else None

        def call(backend: str, hidden: Tensor, weight: Tensor, bias: Tensor, **screen: Tensor) -> dict[str, Tensor]:
            layer = ScreenedLinear(weight, bias, Screen(**screen))
            given = None if ids is None or so_far is None else Beams(ids.to(self.device), so_far.to(hidden))
            best = screened_top_k(hidden, layer, k, banned, chosen, beams=given, backend=backend)
            results = best._replace(words=best.words.to(hidden.dtype))._asdict()
            return {name: result.masked_fill(result == -torch.inf, 1) for name, result in results.items()}

        screen = Screen(
            self.normal(rank, size, spread=size**-0.5),
            self.normal(rank),
            self.normal(tail, rank, spread=rank**-0.5),
            self.normal(tail, spread=4) - 4,
            self.normal(tail, spread=1).abs(),
        )
        return Problem(call, self.linear_top_k(rows, size, words, k).inputs | screen._asdict(), max(size, words), False)
