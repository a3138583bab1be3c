// How a grounded search judges a text: as the glue and the fields that it is made of. t2t/planning/roles.py reads the
// training texts in the same way.
#pragma once

#include "../ops/candidates.h"
#include "tables.h"

namespace t2t {

struct Roles {
    int64_t words = 0;
    const uint8_t* glue = nullptr;  // a bit for each word, or null if each id stands for itself
    float cost_of_repeat = 0;       // of any other id

    bool is_content(int64_t id) const { return glue && (id >= words || !has_bit(glue, id)); }

    // A value has one role, however long it is.
    bool continues_value(const Ids& text, int64_t id, const Table& table) const {
        return is_content(id) && !text.empty() && is_content(text.back()) && table.has_in_a_value(text.back(), id);
    }

    // What is copied stands for its field, whose id follows the words'.
    int64_t role_of(int64_t id, int64_t cell, const Table& table) const {
        return is_content(id) && cell >= 0 ? words + table.fields[cell] : id;
    }

    float cost(const Ids& text, int64_t id) const { return is_content(id) && contains(text, id) ? cost_of_repeat : 0; }
};

}  // namespace t2t
