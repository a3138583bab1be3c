// What a text pays for runs of words that no training text has. t2t/planning/familiarity.py builds the arrays.
#pragma once

#include <array>

#include "../ops/candidates.h"
#include "tables.h"

namespace t2t {

// The last words that a text has said aloud, the latest first.
struct Context {
    std::array<int64_t, 3> ids{START, PAD, PAD};

    Context after(int64_t id) const {
        Context later;
        later.ids[0] = id;
        std::copy(ids.begin(), ids.end() - 1, later.ids.begin() + 1);
        return later;
    }
};

// A trie of the known runs, each read from its last word backwards. Node 0 is the root.
struct Familiarity {
    int64_t words = 0;                     // 0 if every run is free
    const uint8_t* silent = nullptr;       // a bit for each word that is not written out
    const int64_t* first_child = nullptr;  // node -> its children, which are sorted by id
    const int64_t* ids = nullptr;
    const float* costs = nullptr;  // of a word, if this node is the longest known run that ends in it

    bool hears(int64_t id) const { return words && (id >= words || !has_bit(silent, id)); }

    float cost(const Context& context, int64_t id) const {
        int64_t node = 0;
        if (!descend(node, id)) return costs[node];
        for (int64_t earlier : context.ids)
            if (!descend(node, earlier)) break;
        return costs[node];
    }

  private:
    bool descend(int64_t& node, int64_t id) const {
        const int64_t* end = ids + first_child[node + 1];
        const int64_t* child = std::lower_bound(ids + first_child[node], end, id);
        if (child == end || *child != id) return false;
        node = child - ids;
        return true;
    }
};

}  // namespace t2t
