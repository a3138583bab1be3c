// What a text may not do next.
#pragma once

#include <algorithm>
#include <vector>

#include "exchange.h"

namespace t2t {

using Ids = std::vector<int64_t>;

inline bool contains(const Ids& ids, int64_t id) { return std::find(ids.begin(), ids.end(), id) != ids.end(); }

// One table's cells.
struct Table {
    int64_t size;
    const int64_t *ids, *from_start, *from_end;
    const bool* quoted;

    Table(const Cells& cells, int64_t table) : size(cells.layout.length(table)) {
        const int64_t first = cells.layout.offsets[table];
        ids = cells.ids + first, quoted = cells.quoted + first;
        from_start = cells.from_start + first, from_end = cells.from_end + first;
    }

    bool starts_value(int64_t cell) const { return from_start[cell] == 1; }
    bool ends_value(int64_t cell) const { return from_end[cell] == 1 || cell + 1 == size; }

    bool has_in_a_value(int64_t first, int64_t second) const {
        for (int64_t cell = 0; cell < size; ++cell)
            if (ids[cell] == first && !ends_value(cell) && ids[cell + 1] == second) return true;
        return false;
    }
};

// The ids that would make the text repeat a run of n tokens, except to go on with a cell's value.
inline Ids repeating(const Ids& text, int64_t n, const Table& table) {
    // A cell that repeats a token could go on for ever, so a run gets through only its first few times.
    constexpr size_t MOST_REPEATS = 3;
    Ids found;
    for (int64_t start = 0; n && start + n <= int64_t(text.size()); ++start)
        if (std::equal(text.end() - (n - 1), text.end(), text.begin() + start)) found.push_back(text[start + n - 1]);
    const auto continues_value = [&](int64_t id) { return table.has_in_a_value(text.back(), id); };
    if (found.size() <= MOST_REPEATS)
        found.erase(std::remove_if(found.begin(), found.end(), continues_value), found.end());
    return found;
}

// In a field that texts quote whole or not at all, a value is begun at its start and then finished.
struct Quotation {
    Ids due;                 // the cells that would carry on a value which the text has spelled from its start
    bool committed = false;  // the next token must be one of them

    Quotation after(int64_t id, const Table& table, int64_t words) const {
        const auto reached = [&](int64_t cell) {
            return table.ids[cell] == id && (table.starts_value(cell) || contains(due, cell));
        };
        int64_t longest = 0;
        for (int64_t cell = 0; cell < table.size; ++cell)
            if (reached(cell)) longest = std::max(longest, table.from_start[cell]);

        Quotation next;
        bool finished = false;
        for (int64_t cell = 0; longest && cell < table.size; ++cell) {
            if (!reached(cell) || table.from_start[cell] < longest) continue;
            if (table.ends_value(cell)) {
                finished = true;
                continue;
            }
            next.due.push_back(cell + 1);
            // One common word, such as "The", does not yet commit a text to the value.
            next.committed |= table.quoted[cell] && (longest > 1 || id >= words);
        }
        next.committed &= !finished;
        return next;
    }

    // Whether a token that the vocabulary lacks may be copied from here.
    bool allows(int64_t cell, const Table& table) const {
        return !table.quoted[cell] || table.starts_value(cell) || contains(due, cell);
    }
};

}  // namespace t2t
