// Coarse-to-fine attention: a token's weight is its word attention times its record's, alpha = beta * gamma.
#pragma once

#include "pairing.h"
#include "softmax.h"
#include "threads.h"

namespace t2t {

// One table's records, as runs of its own tokens.
struct Records {
    const int64_t* starts;
    int64_t count;

    Records(const Ragged& records, const Ragged& record_tokens, int64_t row)
        : starts(record_tokens.offsets + records.offsets[row]), count(records.length(row)) {}

    int64_t begin(int64_t record) const { return starts[record] - starts[0]; }
    int64_t size(int64_t record) const { return starts[record + 1] - starts[record]; }
    int64_t tokens() const { return begin(count); }

    // Turns one query's scores into beta and gamma.
    void normalise(float* words, float* records, bool within_records) const {
        softmax(records, count);
        if (!within_records) return softmax(words, tokens());
        for (int64_t record = 0; record < count; ++record) softmax(words + begin(record), size(record));
    }
};

// `table` is `records` followed through `record_tokens`.
inline void coarse_to_fine_forward(int threads, Ragged text, Ragged table, Ragged records, Ragged record_tokens,
                                   int64_t width, bool within_records, const float* word_scores,
                                   const float* record_scores, const float* values, float* context, float* weights) {
    const Scratch gammas(text.capacity * records.steps);
    parallel_for(threads, text.rows, [&](int64_t row, Worker) {
        const Records own(records, record_tokens, row);
        const auto alpha = start_scores(weights, word_scores, table.steps, own.tokens(), text, row);
        const auto gamma = start_scores(gammas, record_scores, records.steps, own.count, text, row);
        for (int64_t i = 0; i < alpha.count; ++i) {
            own.normalise(alpha[i], gamma[i], within_records);
            for (int64_t r = 0; r < own.count; ++r) rescale(alpha[i] + own.begin(r), own.size(r), gamma[i][r]);
        }
        mix(as_is(alpha), rows_of(values, width, table, row), rows_of(context, width, text, row));
    });
    text.zero_spare(context, width);
    text.zero_spare(weights, table.steps);
}

inline void coarse_to_fine_backward(int threads, Ragged text, Ragged table, Ragged records, Ragged record_tokens,
                                    int64_t width, bool within_records, const float* word_scores,
                                    const float* record_scores, const float* values, const float* weights,
                                    const float* grad_context, const float* grad_weights, float* grad_word_scores,
                                    float* grad_record_scores, float* grad_values) {
    const Scratch betas(text.capacity * table.steps), gammas(text.capacity * records.steps);
    parallel_for(threads, text.rows, [&](int64_t row, Worker) {
        const Records own(records, record_tokens, row);
        const auto alpha = rows_of(weights, table.steps, text, row), upstream = rows_of(grad_context, width, text, row);
        mix(transposed(alpha), upstream, rows_of(grad_values, width, table, row));
        const auto grad = start_scores(grad_word_scores, grad_weights, table.steps, own.tokens(), text, row);
        add_dot_products(upstream, rows_of(values, width, table, row), 1, grad);

        const auto beta = start_scores(betas, word_scores, table.steps, own.tokens(), text, row);
        const auto gamma = start_scores(gammas, record_scores, records.steps, own.count, text, row);
        const auto grad_gamma = start_scores(grad_record_scores, nullptr, records.steps, 0, text, row);
        for (int64_t i = 0; i < alpha.count; ++i) {
            // In place, grad goes from alpha's gradient to beta's, and then to that of the scores.
            own.normalise(beta[i], gamma[i], within_records);
            for (int64_t r = 0; r < own.count; ++r) {
                const int64_t begin = own.begin(r), size = own.size(r);
                grad_gamma[i][r] = dot(beta[i] + begin, grad[i] + begin, size);
                rescale(grad[i] + begin, size, gamma[i][r]);
                if (within_records) softmax_backward(beta[i] + begin, grad[i] + begin, size);
            }
            if (!within_records) softmax_backward(beta[i], grad[i], own.tokens());
            softmax_backward(gamma[i], grad_gamma[i], own.count);
        }
    });
    text.zero_spare(grad_word_scores, table.steps);
    text.zero_spare(grad_record_scores, records.steps);
    table.zero_spare(grad_values, width);
}

}  // namespace t2t
