// What a text may not do next.
#pragma once

#include "../ops/candidates.h"
#include "tables.h"

namespace t2t {

// Finds the ids that would make the text repeat a run of n tokens, except to go on with a cell's value.
inline void find_repeating(const Ids& text, int64_t n, const Table& table, Ids& found) {
    // A cell that repeats a token could go on for ever, so a run gets through only its first few times.
    constexpr size_t MOST_REPEATS = 3;
    found.clear();
    for (int64_t start = 0; n && start + n <= int64_t(text.size()); ++start)
        if (text[start + n - 2] == text.back() && std::equal(text.end() - (n - 1), text.end(), text.begin() + start))
            found.push_back(text[start + n - 1]);
    const auto continues_value = [&](int64_t id) { return table.has_in_a_value(text.back(), id); };
    if (found.size() <= MOST_REPEATS)
        found.erase(std::remove_if(found.begin(), found.end(), continues_value), found.end());
}

// Adds the ids of a plan that a free text may not have: the markers that it has had, and the tokens that follow them.
inline void find_spent_markers(const Ids& text, const Table& table, Ids& found) {
    for (int64_t cell = 0; cell < table.size; ++cell)
        if (!table.starts_value(cell) || contains(text, table.ids[cell])) found.push_back(table.ids[cell]);
}

// In a field that texts quote whole or not at all, a value is begun at its start and then finished.
struct Quotation {
    Ids due;                 // the cells that would carry on a value which the text has spelled from its start
    bool committed = false;  // the next token must be one of them

    // Becomes what `before` is once the text has gone on with `id`.
    void follow(const Quotation& before, int64_t id, const Table& table, int64_t words) {
        const auto reached = [&](int64_t cell) {
            return table.ids[cell] == id && (table.starts_value(cell) || contains(before.due, cell));
        };
        int64_t longest = 0;
        for (int64_t cell = 0; cell < table.size; ++cell)
            if (reached(cell)) longest = std::max(longest, table.from_start[cell]);

        due.clear();
        bool finished = false;
        bool binding = false;
        for (int64_t cell = 0; longest && cell < table.size; ++cell) {
            if (!reached(cell) || table.from_start[cell] < longest) continue;
            if (table.ends_value(cell)) {
                finished = true;
                continue;
            }
            due.push_back(cell + 1);
            // One common word, such as "The", does not yet commit a text to the value.
            if (table.quoted[cell] && (longest > 1 || id >= words)) binding = true;
        }
        committed = binding && !finished;
    }

    // Whether a token that the vocabulary lacks may be copied from here.
    bool allows(int64_t cell, const Table& table) const {
        return !table.quoted[cell] || table.starts_value(cell) || contains(due, cell);
    }
};

}  // namespace t2t
