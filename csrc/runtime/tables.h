// A batch of tables, as t2t/data/arrays.py describes it.
//
// An id is a word of the vocabulary or, for a model that copies, the vocabulary's size plus the first place in its
// table of a token that the vocabulary lacks.
#pragma once

#include <vector>

#include "../ops/cpu/ragged.h"
#include "../ops/cpu/threads.h"

namespace t2t {

using Ids = std::vector<int64_t>;

enum : int64_t { PAD, START, END, UNKNOWN };

inline bool contains(const Ids& ids, int64_t id) { return std::find(ids.begin(), ids.end(), id) != ids.end(); }

// The offsets behind a Ragged.
class Layout {
  public:
    Layout() = default;

    explicit Layout(Ids given) : offsets(std::move(given)) {
        if (offsets.empty()) throw std::invalid_argument("a layout needs an offset");
        for (int64_t row = 0; row < rows(); ++row) steps = std::max(steps, span(row).size());
        Ragged(*this).check();
    }

    int64_t rows() const { return int64_t(offsets.size()) - 1; }
    int64_t items() const { return offsets.back(); }
    Span span(int64_t row) const { return {offsets[row], offsets[row + 1]}; }
    Span span(Span rows) const { return {offsets[rows.begin], offsets[rows.end]}; }
    operator Ragged() const { return {offsets.data(), rows(), steps, items()}; }

    Layout slice(Span rows) const {
        Ids own(offsets.begin() + rows.begin, offsets.begin() + rows.end + 1);
        for (int64_t& offset : own) offset -= offsets[rows.begin];
        return Layout(std::move(own));
    }

    int64_t steps = 0;  // no row is longer

  private:
    Ids offsets;
};

struct Tables {
    Layout tokens;         // table -> its tokens
    Layout records;        // table -> its records
    Layout record_tokens;  // record -> its tokens
    Ids words, ids, fields;
    Ids from_start, from_end;  // a token's places in its record, from 1
    Ids quoted;                // for each token, whether texts give its field's values whole or not at all
    Ids record_fields;
    Ids name_parts;  // equally many for each record

    int64_t count() const { return tokens.rows(); }
    int64_t parts_per_name() const { return name_parts.size() / std::max<int64_t>(records.items(), 1); }

    Tables slice(Span tables) const {
        const Span own_tokens = tokens.span(tables);
        const Span own_records = records.span(tables);
        const auto part = [](const Ids& all, Span span) {
            return Ids(all.begin() + span.begin, all.begin() + span.end);
        };
        Tables own;
        own.tokens = tokens.slice(tables);
        own.records = records.slice(tables);
        own.record_tokens = record_tokens.slice(own_records);
        for (auto member :
             {&Tables::words, &Tables::ids, &Tables::fields, &Tables::from_start, &Tables::from_end, &Tables::quoted})
            own.*member = part(this->*member, own_tokens);
        own.record_fields = part(record_fields, own_records);
        own.name_parts = part(name_parts, {own_records.begin * parts_per_name(), own_records.end * parts_per_name()});
        return own;
    }
};

// One table's tokens, which the search calls its cells.
struct Table {
    int64_t first, size;
    const int64_t *ids, *fields, *from_start, *from_end, *quoted;

    Table(const Tables& tables, int64_t index)
        : first(tables.tokens.span(index).begin),
          size(tables.tokens.span(index).size()),
          ids(tables.ids.data() + first),
          fields(tables.fields.data() + first),
          from_start(tables.from_start.data() + first),
          from_end(tables.from_end.data() + first),
          quoted(tables.quoted.data() + first) {}

    bool starts_value(int64_t cell) const { return from_start[cell] == 1; }
    bool ends_value(int64_t cell) const { return from_end[cell] == 1 || cell + 1 == size; }

    // The first cell with this id, or `size`.
    int64_t find(int64_t id) const { return std::find(ids, ids + size, id) - ids; }
    bool has(int64_t id) const { return find(id) < size; }

    bool has_in_a_value(int64_t id, int64_t next) const {
        for (int64_t cell = 0; cell < size; ++cell)
            if (ids[cell] == id && !ends_value(cell) && ids[cell + 1] == next) return true;
        return false;
    }
};

}  // namespace t2t
