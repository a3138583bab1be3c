// Dual attention. The product of two softmaxes, renormalised, is one softmax of the summed scores.
// A thread takes a whole table, whose keys and values then stay in its cache for all of its queries.
#pragma once

#include "pairing.h"
#include "softmax.h"
#include "threads.h"

namespace t2t {

// Without field queries and keys, field_width is 0 and this is word attention.
inline void dual_attention_forward(int threads, Ragged text, Ragged table, int64_t width, int64_t field_width,
                                   int64_t value_width, float scale, const float* queries, const float* keys,
                                   const float* field_queries, const float* field_keys, const float* values,
                                   float* context, float* weights) {
    parallel_for(threads, text.rows, [&](int64_t row, Worker) {
        const auto gamma = start_scores(weights, nullptr, table.steps, 0, text, row);
        add_dot_products(rows_of(queries, width, text, row), rows_of(keys, width, table, row), scale, gamma);
        if (field_width)
            add_dot_products(rows_of(field_queries, field_width, text, row),
                             rows_of(field_keys, field_width, table, row), scale, gamma);
        for (int64_t i = 0; i < gamma.count; ++i) softmax(gamma[i], table.length(row));
        mix(as_is(gamma), rows_of(values, value_width, table, row), rows_of(context, value_width, text, row));
    });
    text.zero_spare(context, value_width);
    text.zero_spare(weights, table.steps);
}

inline void dual_attention_backward(int threads, Ragged text, Ragged table, int64_t width, int64_t field_width,
                                    int64_t value_width, float scale, const float* queries, const float* keys,
                                    const float* field_queries, const float* field_keys, const float* values,
                                    const float* weights, const float* grad_context, const float* grad_weights,
                                    float* grad_queries, float* grad_keys, float* grad_field_queries,
                                    float* grad_field_keys, float* grad_values) {
    const Scratch grad_scores(text.capacity * table.steps);
    parallel_for(threads, text.rows, [&](int64_t row, Worker) {
        const auto gamma = rows_of(weights, table.steps, text, row);
        const auto upstream = rows_of(grad_context, value_width, text, row);
        mix(transposed(gamma), upstream, rows_of(grad_values, value_width, table, row));

        const auto grad = start_scores(grad_scores, grad_weights, table.steps, table.length(row), text, row);
        add_dot_products(upstream, rows_of(values, value_width, table, row), 1, grad);
        for (int64_t i = 0; i < grad.count; ++i) softmax_backward(gamma[i], grad[i], table.length(row), scale);

        mix(as_is(grad), rows_of(keys, width, table, row), rows_of(grad_queries, width, text, row));
        mix(transposed(grad), rows_of(queries, width, text, row), rows_of(grad_keys, width, table, row));
        mix(as_is(grad), rows_of(field_keys, field_width, table, row),
            rows_of(grad_field_queries, field_width, text, row));
        mix(transposed(grad), rows_of(field_queries, field_width, text, row),
            rows_of(grad_field_keys, field_width, table, row));
    });
    text.zero_spare(grad_queries, width);
    text.zero_spare(grad_field_queries, field_width);
    table.zero_spare(grad_keys, width);
    table.zero_spare(grad_field_keys, field_width);
    table.zero_spare(grad_values, value_width);
}

}  // namespace t2t
