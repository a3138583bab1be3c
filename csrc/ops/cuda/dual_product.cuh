// gamma = alpha * beta / sum(alpha * beta), as one softmax of the summed scores. A warp takes one query.
// Arrays are padded to [rows, queries, steps], and columns past a table's end get zeros.
#pragma once

#include "softmax.cuh"

namespace t2t {

struct PaddedScores {
    int64_t queries, steps;
    const int64_t* table_offsets;
    float scale;

    T2T_ANYWHERE int64_t length(int64_t query) const {
        const int64_t row = query / queries, tokens = table_offsets[row + 1] - table_offsets[row];
        return tokens < steps ? tokens : steps;
    }
};

struct DualProductForward {
    PaddedScores shape;
    const float *word_scores, *field_scores;
    float* gamma;

    T2T_ANYWHERE float score(int64_t query, int64_t column) const {
        const int64_t at = query * shape.steps + column;
        return shape.scale * (word_scores[at] + (field_scores ? field_scores[at] : 0.f));
    }

    template <class Lanes>
    T2T_ANYWHERE void operator()(int64_t query, Lanes team) const {
        const int64_t length = shape.length(query);
        const Softmax softmax = softmax_of(*this, query, length, team);
        for (int64_t column = team.lane; column < shape.steps; column += team.size)
            gamma[query * shape.steps + column] = column < length ? softmax(score(query, column)) : 0.f;
    }
};

// Both scores get the same gradient.
struct DualProductBackward {
    PaddedScores shape;
    const float *gamma, *grad_gamma;
    float* grad_scores;

    template <class Lanes>
    T2T_ANYWHERE void operator()(int64_t query, Lanes team) const {
        const int64_t first = query * shape.steps, end = first + shape.length(query);
        float mean = 0;
        for (int64_t at = first + team.lane; at < end; at += team.size) mean += gamma[at] * grad_gamma[at];
        mean = team.sum(mean);
        for (int64_t at = first + team.lane; at < first + shape.steps; at += team.size)
            grad_scores[at] = at < end ? shape.scale * gamma[at] * (grad_gamma[at] - mean) : 0.f;
    }
};

inline void dual_product_forward(Queue queue, int64_t rows, int64_t queries, int64_t steps,
                                 const int64_t* table_offsets, float scale, const float* word_scores,
                                 const float* field_scores, float* gamma) {
    for_each<WARP>(queue, rows * queries,
                   DualProductForward{{queries, steps, table_offsets, scale}, word_scores, field_scores, gamma});
}

inline void dual_product_backward(Queue queue, int64_t rows, int64_t queries, int64_t steps,
                                  const int64_t* table_offsets, float scale, const float* gamma,
                                  const float* grad_gamma, float* grad_scores) {
    for_each<WARP>(queue, rows * queries,
                   DualProductBackward{{queries, steps, table_offsets, scale}, gamma, grad_gamma, grad_scores});
}

}  // namespace t2t
