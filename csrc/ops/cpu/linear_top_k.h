// The output layer for decoding. Each panel of logits is folded into a running log-sum-exp and a list of the best words
// while it is in registers, so the vocabulary's logits are never stored.
#pragma once

#include <cmath>

#include "packed.h"
#include "shortlist.h"
#include "softmax.h"

namespace t2t {

// In int8, this many more words than were asked for get their exact logits before the best are chosen.
constexpr int64_t RESCORED_EXTRA = 3;

// What one thread has seen of one row.
struct alignas(64) Tally {
    Vec total;  // of exp(logit - peak)
    float peak;
    Shortlist best;

    void add(const PanelRow& logits, int64_t first_word, const uint8_t* banned) {
        const Vec highest = larger(larger(logits[0], logits[1]), larger(logits[2], logits[3]));
        // The peak is never under the list's floor for long, so this one test guards both.
        if (lanes_at_least(highest, std::min(best.floor(), peak))) consider(logits, highest, first_word, banned);
        total += (exp(logits[0] - peak) + exp(logits[1] - peak)) + (exp(logits[2] - peak) + exp(logits[3] - peak));
    }

    void consider(const PanelRow& logits, Vec highest, int64_t first_word, const uint8_t* banned) {
        if (const float top = max_of(highest); top > peak) {
            total *= exp(splat(peak - top));
            peak = top;
        }
        for (int v = 0; v < 4; ++v)
            for (uint32_t lanes = lanes_at_least(logits[v], best.floor()); lanes; lanes &= lanes - 1) {
                const int lane = __builtin_ctz(lanes);
                const int64_t word = first_word + v * LANES + lane;
                if (!banned || !has_bit(banned, word)) best.offer({logits[v][lane], word});
            }
    }
};

inline float exact_logit(const PackedLayer& layer, const float* hidden, int64_t word) {
    return dot(hidden, layer.exact + word * layer.depth, layer.depth) + layer.bias[word];
}

// Each row's k best words that are not banned, as log-probabilities, and the log of its softmax's denominator.
// banned is null, or a bit for each word of each row. Where fewer than k words are left, the rest are -inf and -1.
inline void best_words(int threads, const PackedLayer& layer, int64_t rows, const float* hidden, int64_t k,
                       const uint8_t* banned, bool backwards, float* scores, int64_t* words, float* normalisers) {
    const int64_t room = layer.is_int8() ? k + RESCORED_EXTRA : k;
    const int64_t blocks = Shortlist::blocks_for(room);
    const int64_t ban_bytes = bytes_for(layer.outputs);
    const Scratch<Tally> tallies(threads * rows);
    const Scratch<Places> lists(threads * rows * blocks);
    const Scratch<Places> rescored(rows * blocks);
    for (int64_t at = 0; at < threads * rows; ++at) tallies[at] = {Vec{}, LOWEST, Shortlist(lists + at * blocks, room)};

    const auto row_at = [&](int64_t row) { return hidden + row * layer.depth; };
    packed_product(
        threads, layer, rows, row_at, backwards, [&](Worker worker, int64_t row, int64_t panel, PanelRow& x) {
            // Words past the vocabulary have a bias of -inf, which is under every floor.
            tallies[worker.id * rows + row].add(x, panel * PANEL, banned ? banned + row * ban_bytes : nullptr);
        });

    parallel_for(layer.is_int8() ? threads : 1, rows, [&](int64_t row, Worker) {
        Shortlist& best = tallies[row].best;
        float peak = LOWEST;
        double total = 0;  // a sure word's total is just over 1, and its score is that small excess
        for (int64_t at = row; at < threads * rows; at += rows) peak = std::max(peak, tallies[at].peak);
        for (int64_t at = row; at < threads * rows; at += rows) {
            const double scale = std::exp(double{tallies[at].peak} - peak);
            for (int lane = 0; lane < LANES; ++lane) total += scale * tallies[at].total[lane];
            for (int64_t rank = 0; at != row && rank < room; ++rank) best.offer(tallies[at].best[rank]);
        }
        if (layer.is_int8()) {
            // The best words hold most of the mass, so correcting them corrects the denominator too.
            Shortlist exact(rescored + row * blocks, room);
            for (int64_t rank = 0; rank < room && best[rank].id >= 0; ++rank)
                exact.offer({exact_logit(layer, row_at(row), best[rank].id), best[rank].id});
            total = std::max(total - best.mass(peak), 0.0) + exact.mass(peak);
            best = exact;
        }
        const double log_total = std::log(total);
        normalisers[row] = peak + log_total;
        for (int64_t rank = 0; rank < k; ++rank) {
            const Candidate candidate = best[rank];
            scores[row * k + rank] = candidate.score - peak - log_total;
            words[row * k + rank] = candidate.id;
        }
    });
}

// Also scores `width` chosen words for each row, banned or not. One outside the vocabulary gets -inf.
inline void linear_top_k(int threads, const PackedLayer& layer, int64_t rows, const float* hidden, int64_t k,
                         const uint8_t* banned, int64_t width, const int64_t* chosen, float* scores, int64_t* words,
                         float* chosen_scores) {
    const Scratch normalisers(rows);
    best_words(threads, layer, rows, hidden, k, banned, false, scores, words, normalisers);
    parallel_for(threads, rows, [&](int64_t row, Worker) {
        for (int64_t at = row * width; at < (row + 1) * width; ++at)
            chosen_scores[at] = chosen[at] < 0 || chosen[at] >= layer.outputs
                                    ? -INFINITE
                                    : exact_logit(layer, hidden + row * layer.depth, chosen[at]) - normalisers[row];
    });
}

}  // namespace t2t
