// The output layer and its cross-entropy, in blocks of words that stay in the cache.
//
// Tokens run along the vector lanes. The weight is then the left side of forward's product, read where it lies, and the
// softmax needs no sum across lanes. Forward writes the logits once, as [panels of tokens, words, width], and takes the
// log-sum-exp of each block as its epilogue. Backward reads them once, and turns each block into its gradient for all
// three products.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "float32.h"
#include "threads.h"

namespace t2t {

constexpr int64_t IGNORED = -100;

// A block of logits, with the block's weights and two panels, fits a 1 MB cache.
constexpr int64_t BLOCK_WORDS = 16 * TILE_ROWS, BLOCK_TOKENS = 512;
static_assert(BLOCK_WORDS % LANES == 0 && BLOCK_TOKENS % PANEL == 0);

inline void check_targets(const int64_t* targets, int64_t tokens, int64_t words) {
    for (int64_t token = 0; token < tokens; ++token)
        if (targets[token] != IGNORED && (targets[token] < 0 || targets[token] >= words))
            throw std::out_of_range("target " + std::to_string(targets[token]) + " is outside a vocabulary of " +
                                    std::to_string(words));
}

// Adds the biases to a block of logits for one vector of tokens, and folds it into their running maximum and sum.
inline void fold_block(float* logits, int64_t stride, const float* bias, int64_t words, float* peak, float* total) {
    Vec best = load(peak), sum{};
    for (int64_t word = 0; word < words; ++word) {
        const Vec logit = load(logits + word * stride) + bias[word];
        store(logits + word * stride, logit);
        best = larger(best, logit);
    }
    for (int64_t word = 0; word < words; ++word) sum += exp(load(logits + word * stride) - best);
    store(total, load(total) * exp(load(peak) - best) + sum);
    store(peak, best);
}

// `filled` is the tokens rounded up to whole vectors. normalisers is [2, filled]: each token's largest logit, and its
// sum of exp(logit - largest).
template <class Arithmetic>
void linear_cross_entropy_forward(Arithmetic arithmetic, int threads, int64_t tokens, int64_t size, int64_t words,
                                  int64_t filled, const float* hidden, const float* weight, const float* bias,
                                  const int64_t* targets, float* losses, float* logits, float* normalisers) {
    check_targets(targets, tokens, words);
    const int64_t slots = Arithmetic::slots(size);
    const Scratch packed(ceil_div(tokens, PANEL) * PANEL * slots);
    auto weights = left_sides(arithmetic, threads, BLOCK_WORDS, size);
    std::vector<float> peaks(threads * filled, std::numeric_limits<float>::lowest()), totals(threads * filled);

    parallel(threads, [&](Worker worker) {
        const Span share = worker.share(filled / LANES);
        for (int64_t token = share.begin * LANES; token < share.end * LANES; token += LANES)
            Arithmetic::pack_transposed(hidden + std::min(token, tokens - 1) * size,
                                        std::max<int64_t>(tokens - token, 1), size,
                                        packed + token / PANEL * PANEL * slots + token % PANEL);
        worker.barrier();

        in_blocks(worker.share(words), BLOCK_WORDS, Arithmetic::ROW_UNIT, [&](Span block) {
            weights[worker.id].take([&](int64_t word) { return weight + (block.begin + word) * size; }, block.size(),
                                    size);
            for (int64_t first = 0; first < filled; first += PANEL) {
                const int64_t width = std::min<int64_t>(PANEL, filled - first);
                Product product{packed + first * slots, slots, logits + first * words + block.begin * width};
                product.next_panel = packed + (first + PANEL < filled ? first + PANEL : 0) * slots;
                product.columns = product.out_stride = width;
                weights[worker.id].times(product);
                for (int64_t lane = 0, at = worker.id * filled + first; lane < width; lane += LANES)
                    fold_block(product.out + lane, width, bias + block.begin, block.size(), &peaks[at + lane],
                               &totals[at + lane]);
            }
        });
    });

    std::fill_n(normalisers, 2 * filled, 0.f);
    for (int64_t token = 0; token < tokens; ++token) {
        float peak = peaks[token], total = 0;
        for (int thread = 1; thread < threads; ++thread) peak = std::max(peak, peaks[thread * filled + token]);
        for (int thread = 0; thread < threads; ++thread)
            total += totals[thread * filled + token] * std::exp(peaks[thread * filled + token] - peak);
        normalisers[token] = peak;
        normalisers[filled + token] = total;
        const int64_t target = targets[token], first = token / PANEL * PANEL;
        const int64_t at = first * words + target * std::min<int64_t>(PANEL, filled - first) + token - first;
        losses[token] = target == IGNORED ? 0 : peak - logits[at] + std::log(total);
    }
}

template <class Arithmetic>
void linear_cross_entropy_backward(Arithmetic arithmetic, int threads, int64_t tokens, int64_t size, int64_t words,
                                   int64_t filled, const float* hidden, const float* weight, const int64_t* targets,
                                   const float* logits, const float* normalisers, const float* grad_losses,
                                   float* grad_hidden, float* grad_weight, float* grad_bias) {
    // An odd number of cache lines between rows spreads a column over all the cache's sets.
    const int64_t most = std::min(ceil_div(tokens, PANEL) * PANEL, BLOCK_TOKENS);
    const int64_t grad_stride = (ceil_div(most, LINE_FLOATS) | 1) * LINE_FLOATS, panels = ceil_div(size, PANEL);
    const Scratch packed(panels * PANEL * most), gradients(threads * BLOCK_WORDS * grad_stride);
    const Scratch gradient_panels(threads * BLOCK_WORDS * PANEL), weight_columns(threads * size * BLOCK_WORDS);
    // Each thread's words' share of grad_hidden, as [panel, size, PANEL].
    const Scratch partials(threads * most * size);
    auto by_word = left_sides(arithmetic, threads, BLOCK_WORDS, most);
    auto by_unit = left_sides(arithmetic, threads, size, BLOCK_WORDS);
    std::vector<float> factors(filled);
    for (int64_t token = 0; token < tokens; ++token)
        factors[token] = targets[token] == IGNORED ? 0 : grad_losses[token] / normalisers[filled + token];
    std::fill_n(grad_bias, words, 0.f);
    if (!tokens) std::fill_n(grad_weight, words * size, 0.f);

    in_blocks({0, tokens}, BLOCK_TOKENS, PANEL, [&](Span chunk) {
        const int64_t count = chunk.size(), lanes = ceil_div(count, LANES) * LANES;
        const int64_t slots = Arithmetic::slots(count);
        parallel(threads, [&](Worker worker) {
            float *grad = gradients + worker.id * BLOCK_WORDS * grad_stride,
                  *partial = partials + worker.id * most * size;
            float *grad_panel = gradient_panels + worker.id * BLOCK_WORDS * PANEL,
                  *columns = weight_columns + worker.id * size * BLOCK_WORDS;
            std::fill_n(partial, most * size, 0.f);
            for (int64_t first = worker.id * PANEL; first < size; first += worker.count * PANEL)
                Arithmetic::pack_columns(hidden + chunk.begin * size + first, size, size - first, count,
                                         packed + first * slots);
            worker.barrier();

            in_blocks(worker.share(words), BLOCK_WORDS, Arithmetic::ROW_UNIT, [&](Span block) {
                // grad = upstream * (softmax - onehot(target))
                Vec sums[BLOCK_WORDS] = {};
                for (int64_t first = chunk.begin; first < chunk.end; first += PANEL) {
                    const int64_t width = std::min<int64_t>(PANEL, filled - first);
                    const float* row = logits + first * words + block.begin * width;
                    for (int64_t word = 0; word < block.size(); ++word, row += width)
                        for (int64_t token = first; token < std::min(first + PANEL, chunk.end); token += LANES) {
                            __builtin_prefetch(row + 16 * PANEL + token - first, 0, 2);
                            const Vec softmax = exp(load(row + token - first) - load(normalisers + token));
                            const Vec x = softmax * load(&factors[token]);
                            store(grad + word * grad_stride + token - chunk.begin, x);
                            sums[word] += x;
                        }
                }
                for (int64_t word = 0; word < block.size(); ++word) grad_bias[block.begin + word] += sum_of(sums[word]);
                for (int64_t token = chunk.begin; token < chunk.end; ++token)
                    if (const int64_t target = targets[token]; block.begin <= target && target < block.end) {
                        grad[(target - block.begin) * grad_stride + token - chunk.begin] -= grad_losses[token];
                        grad_bias[target] -= grad_losses[token];
                    }

                by_word[worker.id].take([&](int64_t word) { return grad + word * grad_stride; }, block.size(), count);
                for (int64_t first = 0; first < size; first += PANEL) {
                    Product product{packed + first * slots, slots, grad_weight + block.begin * size + first,
                                    chunk.begin > 0};
                    if (first + PANEL < size) product.next_panel = product.panel + PANEL * slots;
                    product.columns = std::min<int64_t>(PANEL, size - first);
                    product.out_stride = size;
                    by_word[worker.id].times(product);
                }
                for (int64_t word = 0; word < block.size(); word += LANES)
                    pack_transposed(weight + (block.begin + word) * size, block.size() - word, size, columns + word,
                                    BLOCK_WORDS);
                by_unit[worker.id].take([&](int64_t unit) { return columns + unit * BLOCK_WORDS; }, size, block.size());
                for (int64_t first = 0; first < lanes; first += PANEL) {
                    Product product{grad_panel, Arithmetic::slots(block.size()), partial + first * size, true};
                    product.columns = std::min<int64_t>(PANEL, lanes - first);
                    Arithmetic::pack_columns(grad + first, grad_stride, product.columns, block.size(), grad_panel);
                    by_unit[worker.id].times(product);
                }
            });
            worker.barrier();

            for (Span mine = worker.share(lanes / LANES); mine.size(); ++mine.begin)
                for (int64_t unit = 0, token = mine.begin * LANES; unit < size; unit += LANES) {
                    const float* part = partials + (token / PANEL * size + unit) * PANEL + token % PANEL;
                    Vec sums[LANES] = {};
                    for (int thread = 0; thread < worker.count; ++thread)
                        for (int64_t i = 0; i < std::min<int64_t>(LANES, size - unit); ++i)
                            sums[i] += load(part + thread * most * size + i * PANEL);
                    transpose(sums);
                    for (int64_t i = 0; i < std::min<int64_t>(LANES, count - token); ++i)
                        store(grad_hidden + (chunk.begin + token + i) * size + unit, sums[i], size - unit);
                }
        });
    });
}

}  // namespace t2t
