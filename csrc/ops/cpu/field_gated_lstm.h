// The whole field-gated recurrence over a ragged batch.
//
// The recurrent weight is packed once per call. If it is large, each thread owns a slice of the hidden units, and keeps
// that slice in its cache for every step. Only the product's left side crosses threads, so a step has one barrier.
// If it is small, or the rows are many, each thread takes some of the rows instead, and never waits for another.
#pragma once

#include <numeric>
#include <vector>

#include "field_gated_cell.h"
#include "float32.h"
#include "ragged.h"

namespace t2t {

// Rows from longest to shortest, so that those still running at a step are a prefix.
struct Schedule {
    std::vector<int64_t> row, start, running;

    // Of every `parts` rows in that order, takes the one at `part`.
    explicit Schedule(const Ragged& layout, int64_t part = 0, int64_t parts = 1) {
        std::vector<int64_t> order(layout.rows);
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(),
                         [&](auto a, auto b) { return layout.length(a) > layout.length(b); });
        for (int64_t rank = part; rank < layout.rows; rank += parts) {
            row.push_back(order[rank]);
            start.push_back(layout.offsets[order[rank]]);
        }
        for (int64_t rank = row.size(); rank > 0; --rank) running.resize(layout.length(row[rank - 1]), rank);
    }

    int64_t steps() const { return running.size(); }
};

// Sharing out the rows saves the barriers and all traffic between cores, but every thread then reads the whole weight.
inline bool is_best_by_rows(int threads, const Ragged& layout, int64_t weight_bytes, int64_t panels) {
    if (layout.rows < threads) return weight_bytes <= 64 << 10;  // too little to repay a barrier
    // With this many rows to a step, a thread's products hide its reads from the shared cache.
    const bool has_many_rows = layout.offsets[layout.rows] / (2 * LANES * threads) >= layout.steps;
    const bool panels_divide_badly =
        4 * ceil_div(panels, threads) * threads > 5 * panels && layout.rows >= TILE_ROWS * threads;
    return weight_bytes <= (has_many_rows || panels_divide_badly ? 4 << 20 : 512 << 10);
}

// Calls pack on each worker's share of the panels, then run(worker, schedule, its panels, what to do between steps).
template <class Pack, class Run>
void share_recurrence(int threads, const Ragged& layout, int64_t packed_slots, int64_t panels, Pack pack, Run run) {
    const bool by_rows = is_best_by_rows(threads, layout, packed_slots * sizeof(float), panels);
    std::vector<Schedule> schedules;
    for (int part = 0; part < (by_rows ? threads : 1); ++part)
        schedules.emplace_back(layout, part, by_rows ? threads : 1);

    parallel(threads, [&](Worker worker) {
        for (Span mine = worker.share(panels); mine.size(); ++mine.begin) pack(mine.begin);
        if (by_rows) worker.barrier();
        for (size_t part = by_rows ? worker.id : 0; part < schedules.size(); part += worker.count)
            run(worker, schedules[part], by_rows ? Span{0, panels} : worker.share(panels), [&] {
                if (!by_rows) worker.barrier();
            });
    });
}

// Returns how many vectors of cells each thread updated.
template <class Arithmetic>
std::vector<int64_t> field_gated_lstm_forward(Arithmetic arithmetic, int threads, Ragged layout, int64_t hidden,
                                              const float* gates, const float* field_gates, const float* weight,
                                              const float* first_hidden, const float* first_cell, float* states,
                                              float* last_hidden, float* last_cell, float* cells, float* activations) {
    // A panel holds all four gates of one vector of units, so the cell update can be its epilogue.
    const int64_t slots = Arithmetic::slots(hidden);
    const int64_t panels = ceil_div(hidden, LANES), panel_size = slots * PANEL;
    auto sides = left_sides(arithmetic, threads, layout.rows, hidden);
    const Scratch packed(panels * panel_size), products(threads * layout.rows * PANEL);

    std::vector<int64_t> updates(threads);

    const auto pack = [&](int64_t panel) {
        for (int gate = 0; gate < 4; ++gate)
            Arithmetic::pack_transposed(weight + (gate * hidden + panel * LANES) * hidden, hidden - panel * LANES,
                                        hidden, packed + panel * panel_size + gate * LANES);
    };
    share_recurrence(
        threads, layout, 4 * hidden * slots, panels, pack, [&](Worker worker, auto& schedule, Span mine, auto wait) {
            float* product = products + worker.id * layout.rows * PANEL;
            for (int64_t step = 0; step < schedule.steps(); ++step) {
                const auto previous = [&](int64_t rank) {
                    return step ? schedule.start[rank] + step - 1 : schedule.row[rank];
                };
                const float *previous_hidden = step ? states : first_hidden, *previous_cell = step ? cells : first_cell;
                sides[worker.id].take([&](int64_t rank) { return previous_hidden + previous(rank) * hidden; },
                                      schedule.running[step], hidden);
                sweep(mine, step % 2, [&](int64_t panel, int64_t next) {
                    sides[worker.id].times(
                        {packed + panel * panel_size, slots, product, false, packed + next * panel_size});
                    const Units units{panel * LANES, hidden};
                    for (int64_t rank = 0; rank < schedule.running[step]; ++rank) {
                        const int64_t token = schedule.start[rank] + step;
                        const float* sums = product + rank * PANEL;
                        const auto input = units.get_gates(gates, token);
                        units.fetch_gates(gates, token + 1);
                        units.fetch_gates(activations, token + 1);
                        const auto active = activate(Gates<Vec>{
                            input.write + load(sums), input.forget + load(sums + LANES),
                            input.candidate + load(sums + 2 * LANES), input.output + load(sums + 3 * LANES)});
                        const Vec cell = next_cell(active, units.activate_field(field_gates, token),
                                                   units.get(previous_cell, previous(rank)));
                        units.set(activations, token, active);
                        units.set(cells, token, cell);
                        units.set(states, token, hidden_state(active, cell));
                    }
                });
                wait();
            }
            updates[worker.id] +=
                mine.size() * std::accumulate(schedule.running.begin(), schedule.running.end(), int64_t{0});
        });

    for (int64_t row = 0; row < layout.rows; ++row) {
        const bool ran = layout.length(row) > 0;
        const int64_t last = (ran ? layout.offsets[row + 1] - 1 : row) * hidden;
        std::copy_n((ran ? states : first_hidden) + last, hidden, last_hidden + row * hidden);
        std::copy_n((ran ? cells : first_cell) + last, hidden, last_cell + row * hidden);
    }
    layout.zero_spare(states, hidden);
    layout.zero_spare(cells, hidden);
    layout.zero_spare(activations, 4 * hidden);
    return updates;
}

// grad_hidden and grad_cell arrive as the last state's gradients and leave as the first state's.
// previous_states gets the hidden state that each token started from, for the weight's gradient.
template <class Arithmetic>
void field_gated_lstm_backward(Arithmetic arithmetic, int threads, Ragged layout, int64_t hidden,
                               const float* field_gates, const float* weight, const float* first_hidden,
                               const float* first_cell, const float* states, const float* cells,
                               const float* activations, const float* grad_states, float* grad_gates,
                               float* grad_field_gates, float* grad_hidden, float* grad_cell, float* previous_states) {
    // A block is PANEL units wide, and has one panel for each gate's rows of the weight.
    const int64_t slots = Arithmetic::slots(hidden);
    const int64_t blocks = ceil_div(hidden, PANEL), panel_size = slots * PANEL;
    auto sides = left_sides(arithmetic, 4 * threads, layout.rows, hidden);
    const Scratch packed(4 * blocks * panel_size), products(threads * layout.rows * PANEL);

    const auto pack = [&](int64_t block) {
        for (int gate = 0; gate < 4; ++gate)
            Arithmetic::pack_columns(weight + gate * hidden * hidden + block * PANEL, hidden, hidden - block * PANEL,
                                     hidden, packed + (4 * block + gate) * panel_size);
    };
    share_recurrence(
        threads, layout, 4 * hidden * slots, blocks, pack, [&](Worker worker, auto& schedule, Span mine, auto wait) {
            float* product = products + worker.id * layout.rows * PANEL;
            const auto by_gate = sides.begin() + 4 * worker.id;
            for (int64_t step = schedule.steps() - 1; step >= 0; --step) {
                const int64_t running = schedule.running[step];
                for (int64_t rank = 0; rank < running; ++rank) {
                    const int64_t row = schedule.row[rank], token = schedule.start[rank] + step;
                    const int64_t previous = step ? token - 1 : row;
                    for (int64_t first = mine.begin * PANEL; first < std::min(mine.end * PANEL, hidden);
                         first += LANES) {
                        const Units units{first, hidden};
                        units.fetch_gates(activations, token - 1);
                        units.fetch_gates(grad_gates, token - 1);
                        const auto grad = cell_gradient(
                            units.get_gates(activations, token), units.activate_field(field_gates, token),
                            units.get(step ? cells : first_cell, previous), units.get(cells, token),
                            units.get(grad_hidden, row) + units.get(grad_states, token), units.get(grad_cell, row));
                        units.set(grad_gates, token, grad.gates);
                        units.set(grad_field_gates, token, grad.field);
                        units.set(grad_cell, row, grad.previous_cell);
                        units.set(previous_states, token, units.get(step ? states : first_hidden, previous));
                    }
                }
                wait();
                for (int gate = 0; gate < 4; ++gate)
                    by_gate[gate].take(
                        [&](int64_t rank) { return grad_gates + (4 * (schedule.start[rank] + step) + gate) * hidden; },
                        running, hidden);
                sweep(mine, step % 2, [&](int64_t block, int64_t next) {
                    for (int gate = 0; gate < 4; ++gate)
                        by_gate[gate].times({packed + (4 * block + gate) * panel_size, slots, product, gate > 0,
                                             packed + (gate < 3 ? 4 * block + gate + 1 : 4 * next) * panel_size});
                    for (int64_t rank = 0; rank < running; ++rank)
                        std::copy_n(product + rank * PANEL, std::min<int64_t>(PANEL, hidden - block * PANEL),
                                    grad_hidden + schedule.row[rank] * hidden + block * PANEL);
                });
            }
        });

    layout.zero_spare(grad_gates, 4 * hidden);
    layout.zero_spare(grad_field_gates, 2 * hidden);
    layout.zero_spare(previous_states, hidden);
}

}  // namespace t2t
