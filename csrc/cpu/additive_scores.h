// score[i, j] = v . tanh(query[i] + key[j]). The [queries, keys, width] tensor lives only in registers, and backward
// computes it again.
#pragma once

#include "pairing.h"
#include "threads.h"

namespace t2t {

inline void additive_scores_forward(int threads, Ragged text, Ragged table, int64_t width, const float* queries,
                                    const float* keys, const float* vector, float* scores) {
    parallel_for(threads, text.rows, [&](int64_t row, Worker) {
        const auto q = rows_of(queries, width, text, row), k = rows_of(keys, width, table, row);
        const auto out = start_scores(scores, nullptr, table.steps, 0, text, row);
        for (int64_t i = 0; i < q.count; ++i)
            for (int64_t j = 0; j < k.count; ++j) {
                Vec sum{};
                for (int64_t d = 0; d < width; d += LANES)
                    sum += load(vector + d, width - d) * tanh(load(q[i] + d, width - d) + load(k[j] + d, width - d));
                out[i][j] = sum_of(sum);
            }
    });
    text.zero_spare(scores, table.steps);
}

// grad_vectors is [rows, width]: each row's share, so that the sum's order does not depend on the threads.
inline void additive_scores_backward(int threads, Ragged text, Ragged table, int64_t width, const float* queries,
                                     const float* keys, const float* vector, const float* grad_scores,
                                     float* grad_queries, float* grad_keys, float* grad_vectors) {
    // One vector of every key, and of its gradient, packed so that the inner loop stays in the first cache.
    const Scratch columns(threads * table.steps * 2 * LANES);
    parallel_for(threads, text.rows, [&](int64_t row, Worker worker) {
        const auto q = rows_of(queries, width, text, row), k = rows_of(keys, width, table, row);
        const auto upstream = rows_of(grad_scores, table.steps, text, row);
        float *key = columns + worker.id * table.steps * 2 * LANES, *grad_key = key + k.count * LANES;
        for (int64_t d = 0; d < width; d += LANES) {
            const int64_t count = width - d;
            for (int64_t j = 0; j < k.count; ++j) store(key + j * LANES, load(k[j] + d, count));
            std::fill_n(grad_key, k.count * LANES, 0.f);
            const Vec v = load(vector + d, count);
            Vec grad_v{};
            for (int64_t i = 0; i < q.count; ++i) {
                const Vec query = load(q[i] + d, count);
                Vec grad_query{}, from_query{};
                for (int64_t j = 0; j < k.count; ++j) {
                    const Vec t = tanh(query + load(key + j * LANES)), grad = upstream[i][j] * (1.f - t * t);
                    from_query += upstream[i][j] * t;
                    grad_query += grad;
                    store(grad_key + j * LANES, load(grad_key + j * LANES) + grad);
                }
                grad_v += from_query;
                store(rows_of(grad_queries, width, text, row)[i] + d, v * grad_query, count);
            }
            for (int64_t j = 0; j < k.count; ++j)
                store(rows_of(grad_keys, width, table, row)[j] + d, v * load(grad_key + j * LANES), count);
            store(grad_vectors + row * width + d, grad_v, count);
        }
    });
    text.zero_spare(grad_queries, width);
    table.zero_spare(grad_keys, width);
}

}  // namespace t2t
