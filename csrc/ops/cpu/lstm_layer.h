// One direction of one of nn.LSTM's layers, in its own layout and with its projection.
//
// The input's product is taken a few steps ahead, so the gates are still in the cache when a step adds to them, and
// they are activated where they lie. Threads share out the rows if the weights are small, and otherwise the hidden
// units.
#pragma once

#include "field_gated_cell.h"
#include "step_product.h"
#include "time_steps.h"

namespace t2t {

// As nn.LSTM stores them, or their gradients. The biases and the projection may be null.
struct LayerWeights {
    float *input, *recurrent, *input_bias, *recurrent_bias, *projection;
};

struct LayerSizes {
    int64_t input, hidden, output;  // the last is the projection's, or else the hidden size

    // A token's gates end with a spare line, or those of all tokens would fall in the same sets of the cache.
    int64_t gates_stride() const { return 4 * hidden + LINE_FLOATS; }

    // Tokens whose input product is taken at once. In short runs, wide weights push each other out of the cache.
    int64_t run() const { return std::max(BLOCK_ROWS, input); }
};

// One thread's part of a recurrence.
struct Share {
    Worker worker;
    Span rows;
    bool by_rows;

    Span of(int64_t panels) const { return by_rows ? Span{0, panels} : worker.share(panels); }
    Span columns(int64_t count) const {
        const Span panels = of(ceil_div(count, PANEL));
        return {panels.begin * PANEL, std::min(panels.end * PANEL, count)};
    }
    void wait() const { by_rows ? void() : worker.barrier(); }
};

// By rows there are no barriers and no traffic between cores, but every thread reads all the weights.
template <class Body, class... Products>
void share_layer(int threads, const TimeSteps& steps, int64_t panels, Body body, Products&... products) {
    const int64_t bytes = (products.bytes() + ...), rows = steps.tokens / steps.count;
    const int64_t tiles = rows / threads / TILE_ROWS;  // each of which hides a part of that reading
    const bool repays = tiles >= 8 || bytes <= (tiles >= 2 ? 10 << 20 : 600 << 10);
    const bool by_rows = rows >= threads && (panels < threads || repays);
    const bool is_slight = bytes * steps.tokens <= 256 << 10 || (!by_rows && bytes * rows <= 160 << 10);
    parallel(is_slight ? 1 : threads, [&](Worker worker) {
        (products.pack(worker.share(products.panels)), ...);
        if (by_rows) worker.barrier();
        body(Share{worker, by_rows ? steps.share_of_rows(worker) : Span{0, steps.rows}, by_rows});
    });
}

// What a row's step starts from: its last step's, the first state, or null for zeros.
inline const float* before(const TimeSteps& steps, int64_t step, int64_t row, const float* per_token,
                           const float* first, int64_t width) {
    if (row < steps.running(step - 1)) return per_token + (steps.start(step - 1) + row) * width;
    return first ? first + row * width : nullptr;
}

inline void copy_last_states(const TimeSteps& steps, const float* states, int64_t width, float* last) {
    for (int64_t step = 0; step < steps.count; ++step)
        for (int64_t row = steps.running(step + 1); row < steps.running(step); ++row)
            std::copy_n(states + (steps.start(step) + row) * width, width, last + row * width);
}

inline Gates<Vec> plus(Gates<Vec> a, Gates<Vec> b) {
    return {a.write + b.write, a.forget + b.forget, a.candidate + b.candidate, a.output + b.output};
}

inline void copy_or_zero(const float* source, Span columns, float* target) {
    for (int64_t at = columns.begin; at < columns.end; at += LANES)
        store(target + at, source ? load(source + at, columns.end - at) : Vec{}, columns.end - at);
}

// For backward it keeps each token's activated gates, its c and the h that it started from, unless those are null, and
// its h before the projection.
template <class Arithmetic>
void lstm_layer_forward(Arithmetic arithmetic, int threads, TimeSteps steps, LayerSizes sizes, LayerWeights weights,
                        const float* inputs, const float* first_hidden, const float* first_cell, float* states,
                        float* last_hidden, float* last_cell, float* activations, float* cells, float* previous_states,
                        float* unprojected) {
    const int64_t hidden = sizes.hidden, output = sizes.output, width = sizes.gates_stride();
    StepProduct input(arithmetic, threads, {weights.input, true}, sizes.input, hidden, steps.tokens, 4);
    StepProduct recurrent(arithmetic, threads, {weights.recurrent, true}, output, hidden, steps.tokens, 4);
    StepProduct projection(arithmetic, threads, {weights.projection, true}, hidden, output, steps.tokens);
    const Scratch passing(activations ? 0 : std::min(sizes.run() + steps.rows, steps.tokens) * width);
    std::vector<float> bias(width);
    for (int64_t gate = 0; weights.input_bias && gate < 4 * hidden; ++gate)
        bias[gate] = weights.input_bias[gate] + weights.recurrent_bias[gate];
    copy_or_zero(first_cell, {0, steps.rows * hidden}, last_cell);
    float* const squashed = weights.projection ? unprojected : states;

    const auto take_step = [&](const Share& share, int64_t step, float* gates) {
        const int thread = share.worker.id;
        const int64_t start = steps.start(step);
        const Span rows = steps.running(step, share.rows), panels = share.of(recurrent.panels);
        const Span units = share.columns(hidden), fed = first_hidden ? rows : steps.running(step - 1, rows);
        recurrent.multiply(
            thread, [&](int64_t row) { return before(steps, step, row, states, first_hidden, output); }, fed, panels,
            {gates, width, true}, step % 2);
        // In two passes, since one chain from the sums to h is too long for the processor to overlap with the next.
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            float* own = gates + row * width;
            for (Units at{units.begin, hidden}; at.first < units.end; at.first += LANES)
                at.set(own, 0, activate(plus(at.get_gates(own, 0), at.get_gates(bias.data(), 0))));
            for (Units at{units.begin, hidden}; at.first < units.end; at.first += LANES) {
                const auto active = at.get_gates(own, 0);
                const Vec cell = next_cell(active, FieldGates<Vec>{}, at.get(last_cell, row));
                at.set(last_cell, row, cell);
                at.set(squashed, start + row, hidden_state(active, cell));
                if (cells) at.set(cells, start + row, cell);
            }
            if (previous_states)
                copy_or_zero(before(steps, step, row, states, first_hidden, output), share.columns(output),
                             previous_states + (start + row) * output);
        }
        share.wait();
        if (weights.projection) {
            projection.multiply(
                thread, [&](int64_t row) { return unprojected + (start + row) * hidden; }, rows,
                share.of(projection.panels), {states + start * output, output}, step % 2);
            share.wait();
        }
    };
    share_layer(
        threads, steps, recurrent.panels,
        [&](const Share& share) {
            steps.in_runs(share.rows, sizes.run(), false, [&](Span run, Span tokens) {
                const int64_t first = tokens.begin - share.rows.begin;
                float* gates = activations ? activations + first * width : passing;
                input.multiply(
                    share.worker.id, [&](int64_t token) { return inputs + (first + token) * sizes.input; },
                    {tokens.begin - first, tokens.end - first}, share.of(input.panels), {gates, width}, run.begin % 2);
                for (int64_t step = run.begin; step < run.end; ++step)
                    take_step(share, step, gates + (steps.start(step) - first) * width);
            });
        },
        input, recurrent, projection);

    copy_last_states(steps, states, output, last_hidden);
}

// grad_hidden and grad_cell arrive as the last state's gradients and leave as the first state's, if there is one.
// grad_inputs may be null, and so may all of `gradients`.
template <class Arithmetic>
void lstm_layer_backward(Arithmetic arithmetic, int threads, TimeSteps steps, LayerSizes sizes, LayerWeights weights,
                         const float* inputs, const float* first_hidden, const float* first_cell,
                         const float* activations, const float* cells, const float* previous_states,
                         const float* unprojected, const float* grad_states, float* grad_inputs, float* grad_hidden,
                         float* grad_cell, LayerWeights gradients) {
    const int64_t hidden = sizes.hidden, output = sizes.output, width = sizes.gates_stride(), tokens = steps.tokens;
    const bool projects = weights.projection, is_fed = first_hidden || steps.count > 1;
    StepProduct input(arithmetic, threads, {grad_inputs ? weights.input : nullptr, false}, 4 * hidden, sizes.input,
                      tokens);
    StepProduct recurrent(arithmetic, threads, {is_fed ? weights.recurrent : nullptr, false}, 4 * hidden, output,
                          tokens);
    StepProduct projection(arithmetic, threads, {weights.projection, false}, output, hidden, tokens);
    const Scratch grad_gates(tokens * width);
    const Scratch grad_projected(projects ? tokens * output : 0), grad_unprojected(projects ? steps.rows * hidden : 0);
    std::vector<float> bias_sums(threads * width);

    const auto take_step = [&](const Share& share, int64_t step) {
        const int thread = share.worker.id;
        const int64_t start = steps.start(step);
        const Span rows = steps.running(step, share.rows);
        const Span units = share.columns(hidden), outputs = share.columns(output);
        if (projects) {
            for (int64_t row = rows.begin; row < rows.end; ++row)
                for (Units at{outputs.begin, output}; at.first < outputs.end; at.first += LANES)
                    at.set(grad_projected, start + row, at.get(grad_hidden, row) + at.get(grad_states, start + row));
            share.wait();
            projection.multiply(
                thread, [&](int64_t row) { return grad_projected + (start + row) * output; }, rows,
                share.of(projection.panels), {grad_unprojected, hidden}, step % 2);
        }
        float* sums = bias_sums.data() + thread * width;
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            const int64_t token = start + row;
            const float* old_cell = before(steps, step, row, cells, first_cell, hidden);
            for (Units at{units.begin, hidden}; at.first < units.end; at.first += LANES) {
                at.fetch_gates(activations + (token + 1) * width, 0);
                at.fetch_gates(grad_gates + (token + 1) * width, 0);
                const Vec upstream =
                    projects ? at.get(grad_unprojected, row) : at.get(grad_hidden, row) + at.get(grad_states, token);
                const auto grad = cell_gradient(at.get_gates(activations + token * width, 0), FieldGates<Vec>{},
                                                old_cell ? at.get(old_cell, 0) : Vec{}, at.get(cells, token), upstream,
                                                at.get(grad_cell, row));
                at.set(sums, 0, plus(at.get_gates(sums, 0), grad.gates));
                at.set(grad_gates + token * width, 0, grad.gates);
                at.set(grad_cell, row, grad.previous_cell);
            }
        }
        share.wait();
        recurrent.multiply(
            thread, [&](int64_t row) { return grad_gates + (start + row) * width; },
            first_hidden ? rows : steps.running(step - 1, rows), share.of(recurrent.panels), {grad_hidden, output},
            step % 2);
    };
    share_layer(
        threads, steps, ceil_div(hidden, PANEL),
        [&](const Share& share) {
            steps.in_runs(share.rows, sizes.run(), true, [&](Span run, Span own) {
                for (int64_t step = run.end - 1; step >= run.begin; --step) take_step(share, step);
                input.multiply(
                    share.worker.id, [&](int64_t token) { return grad_gates + token * width; }, own,
                    share.of(input.panels), {grad_inputs, sizes.input}, run.begin % 2);
            });
        },
        input, recurrent, projection);

    if (!gradients.input) return;
    for (int64_t gate = 0; gradients.input_bias && gate < 4 * hidden; ++gate) {
        float sum = 0;
        for (int thread = 0; thread < threads; ++thread) sum += bias_sums[thread * width + gate];
        gradients.input_bias[gate] = gradients.recurrent_bias[gate] = sum;
    }
    linear_products(
        arithmetic, threads, 4 * hidden, tokens, {grad_gates, true}, width,
        {{{inputs, false}, sizes.input, gradients.input}, {{previous_states, false}, output, gradients.recurrent}});
    if (projects)
        linear_products(arithmetic, threads, output, tokens, {grad_projected, true}, output,
                        {{{unprojected, false}, hidden, gradients.projection}});
}

}  // namespace t2t
