// The whole decoding step on packed weights, so that a search runs from its first word to its last without Python.
#pragma once

#include "../ops/cpu/additive_scores.h"
#include "../ops/cpu/coarse_to_fine.h"
#include "../ops/cpu/dual_attention.h"
#include "../ops/cpu/linear_top_k.h"
#include "beam_search.h"
#include "packed_lstm.h"

namespace t2t {

// The second attention is paper 1's over fields, or paper 2's over records. Without it, its query has no outputs.
struct AttentionWeights {
    Packed word_query, second_query;
    float scale;
    const float *word_vector, *record_vector;  // additive attention's v; null for paper 1's
    bool within_records;
};

struct DecoderWeights {
    const float* embeddings;
    int64_t word_size;  // the input layer takes the mean tag after it, if the model copies
    Packed input, recurrent;
    AttentionWeights attention;
    Packed mix, output;
    const float *gate, *gate_bias;  // null unless the model copies
};

// What the encoder made of the tables. All of a table's hypotheses share it.
struct Memory {
    Ragged records, record_tokens;
    const float *values, *word_keys, *second_keys, *tags, *hidden, *cell;
};

class Decoder {
  public:
    Decoder(int threads, const DecoderWeights& weights, const Memory& memory, const Search& search, const Cells& cells,
            const Request& request, const Reply& reply)
        : threads(threads),
          weights(weights),
          memory(memory),
          beam(search.beam),
          cells(cells),
          request(request),
          reply(reply),
          size(weights.recurrent.depth),
          capacity(cells.layout.rows * beam) {}

    void operator()(int64_t rows) {
        const bool odd = step % 2;
        parallel_rows(rows, [&](int64_t row) { write_input(row); });
        packed_linear(threads, weights.input, rows, inputs, false, odd, gates);

        // Rows read their parents' states, so the states alternate between two halves of a buffer.
        const float* hidden = step ? states + !odd * capacity * size : memory.hidden;
        const float* cell = step ? cell_states + !odd * capacity * size : memory.cell;
        float *new_hidden = states + odd * capacity * size, *new_cell = cell_states + odd * capacity * size;
        packed_lstm_step(threads, weights.recurrent, rows, odd, [&](int64_t row) {
            const int64_t parent = request.parents[row] * size;
            return StepRow{gates + 4 * size * row, nullptr, hidden + parent, cell + parent, new_hidden + size * row,
                           new_cell + size * row};
        });

        attend(rows, new_hidden, odd);
        parallel_rows(rows, [&](int64_t row) {
            std::copy_n(new_hidden + size * row, size, joined + 2 * size * row);
            std::copy_n(context + size * row, size, joined + 2 * size * row + size);
        });
        packed_linear(threads, weights.mix, rows, joined, true, odd, outputs);
        // Vocabularies start with their likeliest words, so going backwards makes the lists work harder. That pays only
        // while the step waits for memory.
        best_words(threads, weights.output, rows, outputs, beam, request.banned, odd && rows <= TILE_ROWS, reply.scores,
                   reply.words, normalisers);
        if (weights.gate) parallel_rows(rows, [&](int64_t row) { mix_in_copying(row); });
        ++step;
    }

  private:
    template <class Body>
    void parallel_rows(int64_t rows, Body body) const {
        parallel(rows < 16 ? 1 : threads, [&](Worker worker) {
            for (Span mine = worker.share(rows); mine.size(); ++mine.begin) body(mine.begin);
        });
    }

    // The previous word, and the mean tag of the table's tokens that are equal to it.
    void write_input(int64_t row) const {
        const int64_t id = request.previous[row], table = request.tables[row];
        const int64_t word_size = weights.word_size, tag_size = weights.input.depth - word_size;
        float *word = inputs + row * weights.input.depth, *tag = word + word_size, matches = 0;
        std::copy_n(weights.embeddings + (id < weights.output.outputs ? id : UNKNOWN) * word_size, word_size, word);
        if (!tag_size) return;
        std::fill_n(tag, tag_size, 0.f);
        for (int64_t token = cells.layout.offsets[table]; token < cells.layout.offsets[table + 1]; ++token)
            if (cells.ids[token] == id) {
                std::transform(tag, tag + tag_size, memory.tags + token * tag_size, tag, std::plus());
                ++matches;
            }
        rescale(tag, tag_size, 1 / std::max(matches, 1.f));
    }

    void attend(int64_t rows, const float* hidden, bool odd) {
        const AttentionWeights& attention = weights.attention;
        const Ragged text{request.offsets, cells.layout.rows, beam, rows};
        const bool additive = attention.word_vector, second = attention.second_query.outputs;
        packed_linear(threads, attention.word_query, rows, hidden, !additive, odd, word_queries);
        if (second) packed_linear(threads, attention.second_query, rows, hidden, !additive, odd, second_queries);
        if (!additive)
            return dual_attention_forward(threads, text, cells.layout, size, second * size, size, attention.scale,
                                          word_queries, memory.word_keys, second_queries, memory.second_keys,
                                          memory.values, context, reply.attention);

        additive_scores_forward(threads, text, cells.layout, size, word_queries, memory.word_keys,
                                attention.word_vector, word_scores);
        if (second)
            additive_scores_forward(threads, text, memory.records, size, second_queries, memory.second_keys,
                                    attention.record_vector, record_scores);
        else  // the whole table is one record
            std::fill_n(+record_scores, rows * memory.records.steps, 0.f);
        coarse_to_fine_forward(threads, text, cells.layout, memory.records, memory.record_tokens, size,
                               attention.within_records, word_scores, record_scores, memory.values, context,
                               reply.attention);
    }

    // p(w) = k p_vocab(w) + (1 - k) * the attention on the cells that are w
    void mix_in_copying(int64_t row) const {
        const float *output = outputs + row * size, *attention = reply.attention + row * cells.layout.steps;
        const float gate = dot(output, weights.gate, size) + *weights.gate_bias;
        const float log_write = std::min(gate, 0.f) - std::log1p(std::exp(-std::abs(gate)));
        const float copy = std::exp(log_write - gate);
        for (int64_t at = row * beam; at < (row + 1) * beam; ++at) reply.scores[at] += log_write;

        const Table table(cells, request.tables[row]);
        float* scores = reply.cell_scores + row * cells.layout.steps;
        const int64_t* first = first_places + cells.layout.offsets[request.tables[row]];
        std::fill_n(scores, table.size, 0.f);
        for (int64_t cell = 0; cell < table.size; ++cell) scores[first[cell]] += attention[cell];
        for (int64_t cell = 0; cell < table.size; ++cell) {
            const int64_t id = table.ids[cell];
            if (first[cell] < cell)
                scores[cell] = scores[first[cell]];
            else if (id >= weights.output.outputs)
                scores[cell] = std::log(copy * scores[cell]);
            else
                scores[cell] =
                    std::log(copy * scores[cell] +
                             std::exp(log_write + exact_logit(weights.output, output, id) - normalisers[row]));
        }
    }

    // For each cell, the first one of its table that has the same id.
    Ids find_first_places() const {
        Ids places;
        for (int64_t index = 0; weights.gate && index < cells.layout.rows; ++index) {
            const Table table(cells, index);
            for (int64_t cell = 0; cell < table.size; ++cell)
                places.push_back(std::find(table.ids, table.ids + cell, table.ids[cell]) - table.ids);
        }
        return places;
    }

    const int threads;
    const DecoderWeights& weights;
    const Memory& memory;
    const int64_t beam;
    const Cells& cells;
    const Request& request;
    const Reply& reply;
    const int64_t size, capacity;
    int64_t step = 0;

    const Ids places = find_first_places();
    const int64_t* const first_places = places.data();
    const Scratch<> inputs{capacity * weights.input.depth}, gates{capacity * 4 * size};
    const Scratch<> states{2 * capacity * size}, cell_states{2 * capacity * size};
    const Scratch<> word_queries{capacity * size}, second_queries{capacity * size};
    const Scratch<> word_scores{capacity * cells.layout.steps}, record_scores{capacity * memory.records.steps};
    const Scratch<> context{capacity * size}, joined{capacity * 2 * size}, outputs{capacity * size};
    const Scratch<> normalisers{capacity};
};

inline std::vector<Finished> decode(int threads, DecoderWeights weights, Memory memory, Search search, Cells cells,
                                    Request request, Reply reply) {
    return BeamSearch(search, cells, request, reply)
        .run(Decoder(threads, weights, memory, search, cells, request, reply));
}

}  // namespace t2t
