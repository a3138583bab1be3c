"""The arrays of data/arrays.py as ragged tensors. Their fields are described there."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from t2t.data.arrays import Batcher, TableArrays, TextArrays
from t2t.data.corpus import Corpus
from t2t_kernels import Ragged, WordSample


def _layout(offsets: np.ndarray) -> Ragged:
    return Ragged.from_lengths(np.diff(offsets))


@dataclass
class Tables:
    layout: Ragged  # table -> its tokens
    words: Tensor
    symbols: Tensor
    fields: Tensor
    from_start: Tensor
    from_end: Tensor
    records: Ragged  # table -> its records
    record_tokens: Ragged  # record -> its tokens
    record_fields: Tensor
    name_parts: Tensor

    @classmethod
    def of(cls, arrays: TableArrays) -> "Tables":
        return cls(
            layout=_layout(arrays.token_offsets),
            words=torch.from_numpy(arrays.words),
            symbols=torch.from_numpy(arrays.symbols),
            fields=torch.from_numpy(arrays.fields),
            from_start=torch.from_numpy(arrays.from_start),
            from_end=torch.from_numpy(arrays.from_end),
            records=_layout(arrays.record_offsets),
            record_tokens=_layout(arrays.record_token_offsets),
            record_fields=torch.from_numpy(arrays.record_fields),
            name_parts=torch.from_numpy(arrays.name_parts),
        )


@dataclass
class Texts:
    layout: Ragged  # text -> its steps, one more than its tokens
    inputs: Tensor
    targets: Tensor
    input_symbols: Tensor
    target_symbols: Tensor

    @classmethod
    def of(cls, arrays: TextArrays) -> "Texts":
        return cls(
            layout=_layout(arrays.offsets),
            inputs=torch.from_numpy(arrays.inputs),
            targets=torch.from_numpy(arrays.targets),
            input_symbols=torch.from_numpy(arrays.input_symbols),
            target_symbols=torch.from_numpy(arrays.target_symbols),
        )


@dataclass
class Batch:
    tables: Tables
    texts: Texts
    sample: WordSample | None = None  # for a sampled output layer


class TensorBatcher(Batcher):
    def batch(self, examples: np.ndarray) -> Batch:
        return self.batch_of(self.corpus.select(examples))

    def batch_of(self, part: Corpus) -> Batch:
        return Batch(Tables.of(self.tables(part)), Texts.of(self.texts(part)))
