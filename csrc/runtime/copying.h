// Learned copying, for one batch of tables. As in t2t/model/copying.py.
#pragma once

#include "../ops/cpu/pairing.h"
#include "../ops/cpu/softmax.h"
#include "embeddings.h"
#include "exchange.h"

namespace t2t {

class Copying {
  public:
    // `from_tags` is the part of the decoder's input layer that reads tags.
    Copying(int threads, const Dense& gate, const PackedLayer& from_tags, const Dense& output, const Tables& tables,
            const Tags& tags)
        : gate(gate), tables(tables) {
        for (int64_t index = 0; index < tables.count(); ++index) {
            const Table table(tables, index);
            for (int64_t cell = 0; cell < table.size; ++cell) first_cells.push_back(table.find(table.ids[cell]));
        }
        tag_gates = linear({threads}, from_tags, mean_tags(tags));
        const auto word_of = [&](int64_t token) { return tables.words[token]; };
        cell_weights = Matrix::gathered(output.weight, output.depth, tables.tokens.items(), word_of);
        for (int64_t id : tables.ids) cell_biases.push_back(id < output.outputs ? output.bias[id] : -INFINITE);
    }

    // The gates' share of the mean tag of the table's tokens that have this id, or null if none has.
    const float* gates_of(int64_t index, int64_t id) const {
        const Table table(tables, index);
        const int64_t cell = table.find(id);
        return cell < table.size ? tag_gates[table.first + cell] : nullptr;
    }

    // p(w) = k p_vocab(w) + (1 - k) Σ γ_i [token_i = w], for the best words and the cells of each row.
    void mix(int threads, Ragged text, const Matrix& outputs, const float* normalisers, const Reply& reply) const {
        const int64_t steps = tables.tokens.steps;
        const int64_t beam = text.steps;
        Matrix logits = Matrix::zeros(outputs.rows, steps);
        parallel_for(threads, tables.count(), [&](int64_t index, Worker) {
            const Table table(tables, index);
            const Span rows{text.offsets[index], text.offsets[index + 1]};
            add_dot_products(outputs.slice(rows), cell_weights.slice(tables.tokens.span(index)), 1, logits.slice(rows));
            for (int64_t row = rows.begin; row < rows.end; ++row) {
                const float logit = gate.output(outputs[row], 0);
                const float log_write = std::min(logit, 0.f) - std::log(1 + std::exp(-std::abs(logit)));
                for (int64_t at = row * beam; at < (row + 1) * beam; ++at) reply.scores[at] += log_write;
                float* scores = reply.cell_scores + row * steps;
                sum_equal_cells(table, reply.attention + row * steps, scores);
                add_writing(table, std::exp(log_write - logit), logits[row], log_write - normalisers[row], scores);
            }
        });
    }

  private:
    // At each id's first cell.
    Matrix mean_tags(const Tags& tags) const {
        Matrix means = Matrix::zeros(tables.tokens.items(), tags.distinct.width);
        std::vector<int> counts(means.rows);
        for (int64_t index = 0; index < tables.count(); ++index) {
            const Span tokens = tables.tokens.span(index);
            for (int64_t token = tokens.begin; token < tokens.end; ++token) {
                add_to(means[tokens.begin + first_cells[token]], tags[token], means.width);
                ++counts[tokens.begin + first_cells[token]];
            }
        }
        for (int64_t token = 0; token < means.rows; ++token)
            if (counts[token] > 1) rescale(means[token], means.width, 1.f / counts[token]);
        return means;
    }

    void sum_equal_cells(const Table& table, const float* attention, float* sums) const {
        const int64_t* first = first_cells.data() + table.first;
        std::fill_n(sums, table.size, 0.f);
        for (int64_t cell = 0; cell < table.size; ++cell) sums[first[cell]] += attention[cell];
        for (int64_t cell = 0; cell < table.size; ++cell) sums[cell] = sums[first[cell]];
    }

    // Turns each cell's attention into its log-probability. `shift` takes a logit to log(k p_vocab).
    void add_writing(const Table& table, float copy, const float* logits, float shift, float* scores) const {
        for (int64_t cell = 0; cell < table.size; cell += LANES) {
            const int64_t count = table.size - cell;
            const Vec written = exp(load(logits + cell, count) + load(&cell_biases[table.first + cell], count) + shift);
            store(scores + cell, log(written + copy * load(scores + cell, count)), count);
        }
    }

    const Dense gate;
    const Tables& tables;
    Ids first_cells;  // for each token, the first cell of its table that has the same id
    Matrix tag_gates;
    Matrix cell_weights;  // each token's row of the output layer, so that its logit is exact in int8 too
    std::vector<float> cell_biases;
};

}  // namespace t2t
