// score[i, j] = v . tanh(query[i] + key[j]). The [queries, keys, width] tensor lives only in registers, and backward
// computes it again.
#pragma once

#include "pairing.h"
#include "threads.h"

namespace t2t {

// tanh(q + k) can be had from a function of q and a function of k with one division. Then the exponentials are taken
// once for each token, and not for each pair. Each way is accurate over a range, so a table's values choose among them.

struct ByAdditionFormula {
    static constexpr float LIMIT = 1;  // past it, 1 + tanh(q) tanh(k) can cancel
    static Vec of_query(Vec q) { return tanh(q); }
    static Vec of_key(Vec k) { return tanh(k); }
    static Vec join(Vec q, Vec k) { return (q + k) / (1.f + q * k); }
};

struct ByExponentials {
    static constexpr float LIMIT = 40;  // past it they overflow. Near 0 they would lose relative accuracy.
    static Vec of_query(Vec q) { return exp(q + q); }
    static Vec of_key(Vec k) { return exp(-(k + k)); }
    static Vec join(Vec q, Vec k) { return (q - k) / (q + k); }
};

struct Directly {
    static Vec of_query(Vec q) { return q; }
    static Vec of_key(Vec k) { return k; }
    static Vec join(Vec q, Vec k) { return tanh(q + k); }
};

inline float largest_magnitude(Rows<const float> rows) {
    Vec largest{};
    for (int64_t at = 0, size = rows.count * rows.width; at < size; at += LANES) {
        const Vec x = load(rows.data + at, size - at);
        largest = larger(largest, larger(x, -x));
    }
    return max_of(largest);
}

template <class Body>
void with_best_way(Rows<const float> queries, Rows<const float> keys, Body body) {
    if (queries.count < 2 || keys.count < 2) return body(Directly{});  // there is nothing to share
    const float largest = std::max(largest_magnitude(queries), largest_magnitude(keys));
    if (largest <= ByAdditionFormula::LIMIT) return body(ByAdditionFormula{});
    if (largest <= ByExponentials::LIMIT) return body(ByExponentials{});
    body(Directly{});
}

inline void additive_scores_forward(int threads, Ragged text, Ragged table, int64_t width, const float* queries,
                                    const float* keys, const float* vector, float* scores) {
    const int64_t filled = ceil_div(width, LANES) * LANES, own = (table.steps + 2) * filled;
    const Scratch prepared(threads * own);
    parallel_for(threads, text.rows, [&](int64_t row, Worker worker) {
        const auto q = rows_of(queries, width, text, row), k = rows_of(keys, width, table, row);
        const auto out = start_scores(scores, nullptr, table.steps, 0, text, row);
        if (!q.count) return;
        float *v = prepared + worker.id * own, *query = v + filled, *key = query + filled;
        const auto prepare = [&](const float* source, float* target, auto function) {
            for (int64_t d = 0; d < width; d += LANES) store(target + d, function(load(source + d, width - d)));
        };
        with_best_way(q, k, [&](auto way) {
            prepare(vector, v, [](Vec x) { return x; });
            for (int64_t j = 0; j < k.count; ++j) prepare(k[j], key + j * filled, [&](Vec x) { return way.of_key(x); });
            for (int64_t i = 0; i < q.count; ++i) {
                prepare(q[i], query, [&](Vec x) { return way.of_query(x); });
                for (int64_t j = 0; j < k.count; ++j) {
                    Vec sum{};
                    for (int64_t d = 0; d < filled; d += LANES)
                        sum += load(v + d) * way.join(load(query + d), load(key + j * filled + d));
                    out[i][j] = sum_of(sum);
                }
            }
        });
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
        with_best_way(q, k, [&](auto way) {
            for (int64_t d = 0; d < width; d += LANES) {
                const int64_t count = width - d;
                for (int64_t j = 0; j < k.count; ++j) store(key + j * LANES, way.of_key(load(k[j] + d, count)));
                std::fill_n(grad_key, k.count * LANES, 0.f);
                const Vec v = load(vector + d, count);
                Vec grad_v{};
                for (int64_t i = 0; i < q.count; ++i) {
                    const Vec query = way.of_query(load(q[i] + d, count));
                    Vec grad_query{}, from_query{};
                    for (int64_t j = 0; j < k.count; ++j) {
                        const Vec t = way.join(query, load(key + j * LANES)), grad = upstream[i][j] * (1.f - t * t);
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
    });
    text.zero_spare(grad_queries, width);
    table.zero_spare(grad_keys, width);
}

}  // namespace t2t
