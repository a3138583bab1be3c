// What the attention kernels share: row r of the queries attends to row r of the keys.
#pragma once

#include "ragged.h"
#include "small_products.h"

namespace t2t {

template <class T>
Rows<T> rows_of(T* array, int64_t width, const Ragged& layout, int64_t row) {
    return {array + layout.offsets[row] * width, layout.length(row), width};
}

// A row's slice of a [queries, steps] array of scores, filled from the same slice of `source` or else with zeros.
// Columns past `used` are zero either way.
inline Rows<float> start_scores(float* array, const float* source, int64_t steps, int64_t used, const Ragged& queries,
                                int64_t row) {
    const Rows<float> scores = rows_of(array, steps, queries, row);
    std::fill_n(scores.data, scores.count * steps, 0.f);
    if (source)
        for (int64_t i = 0; i < scores.count; ++i)
            std::copy_n(rows_of(source, steps, queries, row)[i], used, scores[i]);
    return scores;
}

}  // namespace t2t
