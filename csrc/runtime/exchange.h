// What the search and a model tell each other at each step. A row is a live hypothesis, and rows are sorted by table.
//
// An id is a word of the vocabulary or, for a model that copies, the vocabulary's size plus the first place in its
// table of a token that the vocabulary lacks.
#pragma once

#include <cstdint>

#include "../ops/cpu/ragged.h"

namespace t2t {

enum : int64_t { PAD, START, END, UNKNOWN };

// The tables' tokens.
struct Cells {
    Ragged layout;
    const int64_t* ids;
    const int64_t* from_start;  // places in the record, from 1
    const int64_t* from_end;
    const bool* quoted;  // texts give this field's values whole or not at all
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

}  // namespace t2t
