// The output layer for decoding. Each panel of logits is folded into a running log-sum-exp and a list of the best words
// while it is in registers, so the vocabulary's logits are never stored.
#pragma once

#include <cmath>

#include "packed.h"
#include "shortlist.h"
#include "softmax.h"

namespace t2t {

// In a narrow precision, this many more words than were asked for get their exact logits before the best are chosen.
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

// One row's softmax, as far as it is known.
struct Summary {
    Shortlist best;
    float peak;
    double total;  // of exp(logit - peak). A sure word's total is just over 1, and its score is that small excess.

    void add(float logit) {
        if (logit > peak) {
            total *= std::exp(double{peak} - logit);
            peak = logit;
        }
        total += std::exp(logit - peak);
    }
};

// Where each row's k best words go, as log-probabilities, and the log of its softmax's denominator. Where fewer than k
// words are left, the rest are -inf and -1.
struct BestWords {
    int64_t k;
    const uint8_t* banned;  // null, or a bit for each word of each row
    float* scores;
    int64_t* words;
    float* normalisers;

    const uint8_t* banned_in(int64_t row, const Dense& layer) const {
        return banned ? banned + row * bytes_for(layer.outputs) : nullptr;
    }

    void write(int64_t row, const Summary& summary) const {
        const double log_total = std::log(summary.total);
        normalisers[row] = summary.peak + log_total;
        for (int64_t rank = 0; rank < k; ++rank) {
            const Candidate candidate = summary.best[rank];
            scores[row * k + rank] = candidate.score - summary.peak - log_total;
            words[row * k + rank] = candidate.id;
        }
    }
};

// Each row's softmax over the words that `packed` holds, which are the first of `exact`.
class Summaries {
  public:
    Summaries(int threads, const Dense& exact, const PackedLayer& packed, int64_t rows, const float* hidden,
              const BestWords& wanted)
        : summaries(rows) {
        const bool rescores = packed.precision != Precision::FLOAT32;
        const int64_t room = rescores ? wanted.k + RESCORED_EXTRA : wanted.k;
        const int64_t blocks = Shortlist::blocks_for(room);
        const Scratch<Tally> tallies(threads * rows);
        lists = Scratch<Places>((threads + 1) * rows * blocks);
        const auto list = [&](int64_t at) { return Shortlist(lists + at * blocks, room); };
        for (int64_t at = 0; at < threads * rows; ++at) tallies[at] = {Vec{}, LOWEST, list(at)};

        // A vocabulary starts with its likeliest words, so going forwards spares the lists most offers.
        const auto row_at = [&](int64_t row) { return hidden + row * exact.depth; };
        packed_product(threads, packed, rows, row_at, /*backwards=*/false,
                       [&](Worker worker, int64_t row, int64_t panel, PanelRow& x) {
                           // Words past the last have a bias of -inf, which is under every floor.
                           tallies[worker.id * rows + row].add(x, panel * PANEL, wanted.banned_in(row, exact));
                       });

        parallel_for(rescores ? threads : 1, rows, [&](int64_t row, Worker) {
            Summary& own = summaries[row] = {tallies[row].best, LOWEST, 0};
            for (int64_t at = row; at < threads * rows; at += rows) own.peak = std::max(own.peak, tallies[at].peak);
            for (int64_t at = row; at < threads * rows; at += rows) {
                const double scale = std::exp(double{tallies[at].peak} - own.peak);
                for (int lane = 0; lane < LANES; ++lane) own.total += scale * tallies[at].total[lane];
                for (int64_t rank = 0; at != row && rank < room; ++rank) own.best.offer(tallies[at].best[rank]);
            }
            if (!rescores) return;
            // The best words hold most of the mass, so correcting them corrects the denominator too.
            Shortlist rescored = list(threads * rows + row);
            const auto word_at = [&](int64_t rank) { return own.best[rank].id; };
            exact.for_outputs(row_at(row), own.best.size(), word_at,
                              [&](int64_t word, float logit) { rescored.offer({logit, word}); });
            own.total = std::max(own.total - own.best.mass(own.peak), 0.0) + rescored.mass(own.peak);
            own.best = rescored;
        });
    }

    Summary& operator[](int64_t row) const { return summaries[row]; }

  private:
    Scratch<Summary> summaries;
    Scratch<Places> lists;
};

inline void best_words(int threads, const Dense& exact, const PackedLayer& packed, int64_t rows, const float* hidden,
                       const BestWords& wanted) {
    const Summaries summaries(threads, exact, packed, rows, hidden, wanted);
    for (int64_t row = 0; row < rows; ++row) wanted.write(row, summaries[row]);
}

// Scores `width` chosen words for each row, banned or not. One outside the vocabulary gets -inf.
inline void score_chosen(int threads, const Dense& exact, int64_t rows, const float* hidden, const float* normalisers,
                         int64_t width, const int64_t* chosen, float* scores) {
    parallel_for(threads, rows, [&](int64_t row, Worker) {
        for (int64_t at = row * width; at < (row + 1) * width; ++at)
            scores[at] = chosen[at] < 0 || chosen[at] >= exact.outputs
                             ? -INFINITE
                             : exact.output(hidden + row * exact.depth, chosen[at]) - normalisers[row];
    });
}

inline void linear_top_k(int threads, Dense exact, const PackedLayer& packed, int64_t rows, const float* hidden,
                         int64_t k, const uint8_t* banned, int64_t width, const int64_t* chosen, float* scores,
                         int64_t* words, float* chosen_scores) {
    const Scratch normalisers(rows);
    best_words(threads, exact, packed, rows, hidden, {k, banned, scores, words, normalisers});
    score_chosen(threads, exact, rows, hidden, normalisers, width, chosen, chosen_scores);
}

}  // namespace t2t
