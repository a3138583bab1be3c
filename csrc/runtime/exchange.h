// What the search and a model tell each other at each step. A row is a live hypothesis, and rows are sorted by table.
#pragma once

#include "../ops/candidates.h"
#include "grammar.h"
#include "tables.h"

namespace t2t {

struct Rules {
    int64_t beam, min_length, max_length;
    int64_t no_repeat;  // the length of the runs that a text may not repeat, or 0
    int64_t n_best;     // how many of a table's texts are wanted
    double length_penalty;
    int64_t words;
    bool copying;
    bool markers;              // each record begins with a marker, which a free text may have once
    const uint8_t* forbidden;  // null, or [tables, a bit for each word]
    Grammar grammar;
};

// From the search. There is room for `beam` rows for each table.
struct Request {
    int64_t* offsets;  // table -> its rows
    int64_t* tables;
    int64_t* parents;   // rows of the step before, or at first the tables
    int64_t* previous;  // the id to feed
    uint8_t* banned;    // [rows, a bit for each word]
};

// From the model, as log-probabilities.
struct Reply {
    float* scores;  // [rows, beam]: the best words that are not banned, and -inf where there are no more
    int64_t* words;
    float* cell_scores;  // [rows, steps]: each cell's id, written or copied. It overrides the above. Only if copying.
    float* attention;    // [rows, steps], not as logarithms
};

// Memory for both.
class Exchange {
  public:
    Request request;
    Reply reply;

    Exchange(const Tables& tables, int64_t beam, int64_t words) {
        const int64_t rows = tables.count() * beam;
        request.offsets = allocate<int64_t>(tables.count() + 1);
        request.tables = allocate<int64_t>(rows);
        request.parents = allocate<int64_t>(rows);
        request.previous = allocate<int64_t>(rows);
        request.banned = allocate<uint8_t>(rows * bytes_for(words));
        reply.scores = allocate<float>(rows * beam);
        reply.words = allocate<int64_t>(rows * beam);
        reply.cell_scores = allocate<float>(rows * tables.tokens.steps);
        reply.attention = allocate<float>(rows * tables.tokens.steps);
    }

  private:
    template <class T>
    T* allocate(int64_t count) {
        return reinterpret_cast<T*>(blocks.emplace_back(count * sizeof(T)).data());
    }

    std::vector<std::vector<char>> blocks;
};

}  // namespace t2t
