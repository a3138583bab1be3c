// A phrasebook as a context-free grammar, and the derivations of it that say each of a table's facts once.
// t2t/phrasebook/writing/grammar.py builds the arrays.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>

#include "tables.h"

namespace t2t {

using Facts = uint64_t;  // a bit for each

enum : int64_t { WORD, SLOT, PLACE };

struct Grammar {
    int64_t rules = 0;  // 0 if the search is free
    int64_t nonterminals = 0, conditions = 0;
    const int64_t* heads;  // each rule's nonterminal; a text is derived from nonterminal 0
    const float* costs;
    const int64_t *symbol_offsets, *symbol_types, *symbols;  // a word, a slot's condition, or a place's nonterminal
    const int64_t *need_offsets, *needs, *need_says;  // the conditions that a rule needs, and if it says their fact

    // Each table's plan: the conditions that it meets, each with its fact and the cell of that fact's marker.
    const int64_t *plan_offsets, *met, *met_facts, *met_cells;
    const Facts* required;

    Grammar from_table(int64_t first) const {
        Grammar later = *this;
        if (rules) later.plan_offsets += first, later.required += first;
        return later;
    }
};

// A derivation that is under way, and can be finished.
struct Item {
    int32_t rule, position;
    int32_t caller;  // the frame to go on with once the rule is done, or -1
    int32_t history;
    Facts said;
    float cost;
    int64_t next;  // the id that it expects

    auto place() const { return std::tie(next, rule, position); }
};

using Items = std::vector<Item>;  // sorted by the next id

// For one table. The search keeps a set of items for each hypothesis, since many lines begin with the same words.
class Derivations {
  public:
    Derivations(const Grammar& grammar, int64_t index) : grammar(grammar) {
        std::vector<Facts> facts(grammar.conditions);
        for (int64_t at = grammar.plan_offsets[index]; at < grammar.plan_offsets[index + 1]; ++at)
            facts[grammar.met[at]] = Facts(1) << grammar.met_facts[at];
        find_shapes(facts);
        require_what_can_be_said(grammar.required[index]);
    }

    Derivations(const Grammar& grammar, const Table& table, int64_t index) : Derivations(grammar, index) {
        for (int64_t at = grammar.plan_offsets[index]; at < grammar.plan_offsets[index + 1]; ++at)
            markers[grammar.met[at]] = table.ids[grammar.met_cells[at]];
    }

    void start(Items& items) {
        items.clear();
        expand(0, {0, 0, -1, -1, 0, 0, END}, items, 0);
        keep_cheapest(items);
    }

    void advance(const Items& before, int64_t id, Items& after) {
        after.clear();
        for (Item item : before) {
            if (item.next != id) continue;
            ++item.position;
            settle(item, after, 0);
        }
        keep_cheapest(after);
    }

    // The item with the lowest cost among those that expect this id, or null.
    static const Item* cheapest(const Items& items, int64_t id) {
        const Item* best = nullptr;
        const auto is_before = [&](const Item& item) { return item.next < id; };
        auto item = std::partition_point(items.begin(), items.end(), is_before);
        for (; item != items.end() && item->next == id; ++item)
            if (!best || item->cost < best->cost) best = &*item;
        return best;
    }

    // The leftmost derivation.
    Ids rules_of(const Item& item) const {
        Ids rules;
        for (int32_t step = item.history; step >= 0; step = history[step].before) rules.push_back(history[step].rule);
        return Ids(rules.rbegin(), rules.rend());
    }

  private:
    friend class CountSearch;

    using Places = std::u32string;  // nonterminals, sorted; a string because short ones need no allocation
    using Reach = std::vector<std::optional<Facts>>;  // by nonterminal; nothing if no rule of it can be finished

    // Rules that are the same but for their words.
    struct Shape {
        Facts says;
        Places places;
        std::vector<int32_t> rules;
    };

    struct Frame {
        int32_t rule, position, caller;
        Places pending;  // here and in every caller
    };

    struct Step {
        int32_t rule, before;
    };

    // Proving that no derivation exists can take exponential time. A table that needs more goals counts as having none.
    static constexpr size_t MOST_GOALS = 200'000;
    static constexpr size_t MOST_READINGS = 2;  // of the same words, among the items at one place in one rule
    static constexpr int MOST_DEPTH = 2000;

    static Places joined(Places first, const Places& second) {
        first += second;
        std::sort(first.begin(), first.end());
        return first;
    }

    Places places_of(int64_t rule, int64_t position) const {
        Places places;
        for (int64_t at = grammar.symbol_offsets[rule] + position; at < grammar.symbol_offsets[rule + 1]; ++at)
            if (grammar.symbol_types[at] == PLACE) places += char32_t(grammar.symbols[at]);
        return joined(places, {});
    }

    void find_shapes(const std::vector<Facts>& facts) {
        std::map<std::tuple<int64_t, Facts, Places>, size_t> known;
        for (int32_t rule = 0; rule < grammar.rules; ++rule) {
            Facts says = 0;
            int64_t at = grammar.need_offsets[rule];
            for (; at < grammar.need_offsets[rule + 1] && facts[grammar.needs[at]]; ++at)
                if (grammar.need_says[at]) says |= facts[grammar.needs[at]];
            if (at < grammar.need_offsets[rule + 1]) continue;
            const Places places = places_of(rule, 0);
            std::vector<Shape>& own = shapes[grammar.heads[rule]];
            const auto [entry, is_new] = known.try_emplace({grammar.heads[rule], says, places}, own.size());
            if (is_new) own.push_back({says, places, {}});
            own[entry->second].rules.push_back(rule);
        }
    }

    // What each nonterminal could still say, by rules that repeat no fact. It spares the search most dead ends.
    const Reach& reach_after(Facts said) {
        const auto [entry, is_new] = reaches.try_emplace(said, grammar.nonterminals);
        Reach& reach = entry->second;
        for (bool has_grown = is_new; has_grown;) {
            has_grown = false;
            for (int64_t head = grammar.nonterminals; head--;) {
                const std::optional<Facts> before = reach[head];
                for (const Shape& shape : shapes[head])
                    if (const auto inner = shape.says & said ? std::nullopt : reach_of(shape.places, reach))
                        reach[head] = reach[head].value_or(0) | shape.says | *inner;
                has_grown |= reach[head] != before;
            }
        }
        return reach;
    }

    static std::optional<Facts> reach_of(const Places& places, const Reach& reach) {
        Facts facts = 0;
        for (char32_t place : places) {
            if (!reach[place]) return std::nullopt;
            facts |= *reach[place];
        }
        return facts;
    }

    // All that is wanted or, failing that, as much as can be said when the earlier facts come first.
    void require_what_can_be_said(Facts wanted) {
        const auto can_require = [&](Facts facts) {
            required = facts;
            goals.clear();
            goal_count = 0;
            return can_finish(Places(1, 0), 0, 0);
        };
        if (can_require(wanted)) return;
        Facts kept = 0;
        for (Facts fact = 1; fact; fact <<= 1)
            if ((wanted & fact) && can_require(kept | fact)) kept |= fact;
        can_require(kept);
    }

    // Whether the pending places can be filled so that every required fact is said, and none twice.
    bool can_finish(const Places& pending, Facts said, int depth = 0) {
        const std::optional<Facts> reach = reach_of(pending, reach_after(said));
        if (!reach || (required & ~said & ~*reach)) return false;
        if (pending.empty()) return true;
        auto& answers = goals[pending];
        if (const auto known = answers.find(said); known != answers.end()) return known->second;
        if (++goal_count > MOST_GOALS || depth > MOST_DEPTH) return false;
        bool& answer = answers[said] = false;
        // Phrases have the highest numbers. They are filled first, and the sentences that follow take what is left.
        const Places others = pending.substr(0, pending.size() - 1);
        for (const Shape& shape : shapes[pending.back()])
            if (!(shape.says & said) && can_finish(joined(others, shape.places), said | shape.says, depth + 1))
                return answer = true;
        return false;
    }

    Places pending_in(int32_t frame) const { return frame < 0 ? Places() : frames[frame].pending; }

    // Where an item goes on after the place that it stands at. Equal frames are one, so that items can be compared.
    int32_t frame_after(const Item& item) {
        const int32_t position = item.position + 1;
        if (grammar.symbol_offsets[item.rule] + position == grammar.symbol_offsets[item.rule + 1]) return item.caller;
        const auto [entry, is_new] = frame_ids.try_emplace({item.rule, position, item.caller}, frames.size());
        if (is_new) {
            Places pending = joined(places_of(item.rule, position), pending_in(item.caller));
            frames.push_back({item.rule, position, item.caller, std::move(pending)});
        }
        return entry->second;
    }

    void expand(int64_t head, const Item& from, Items& items, int depth) {
        if (depth > MOST_DEPTH) throw std::invalid_argument("the grammar is left-recursive");
        const Places pending = pending_in(from.caller);
        for (const Shape& shape : shapes[head]) {
            const Facts said = from.said | shape.says;
            if ((shape.says & from.said) || !can_finish(joined(pending, shape.places), said, 0)) continue;
            for (int32_t rule : shape.rules) {
                history.push_back({rule, from.history});
                const int32_t step = history.size() - 1;
                settle({rule, 0, from.caller, step, said, from.cost + grammar.costs[rule], END}, items, depth + 1);
            }
        }
    }

    // Takes an item on to the next word, by every way that there is.
    void settle(Item item, Items& items, int depth) {
        int64_t at = grammar.symbol_offsets[item.rule] + item.position;
        if (at == grammar.symbol_offsets[item.rule + 1]) {
            if (item.caller < 0) return items.push_back({0, -1, -1, item.history, item.said, item.cost, END});
            const Frame& frame = frames[item.caller];
            item = {frame.rule, frame.position, frame.caller, item.history, item.said, item.cost, END};
            at = grammar.symbol_offsets[item.rule] + item.position;
        }
        if (grammar.symbol_types[at] == PLACE) {
            item.caller = frame_after(item);
            return expand(grammar.symbols[at], item, items, depth);
        }
        item.next = grammar.symbol_types[at] == SLOT ? markers.at(grammar.symbols[at]) : grammar.symbols[at];
        items.push_back(item);
    }

    // Lists within lists can be read in exponentially many ways. Every item can be finished, so the cheapest will do.
    static void keep_cheapest(Items& items) {
        std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
            return a.place() != b.place() ? a.place() < b.place()
                                          : std::tie(a.cost, a.history) < std::tie(b.cost, b.history);
        });
        size_t kept = 0;
        for (const Item& item : items) {
            const Item* last = kept ? &items[kept - 1] : nullptr;
            if (last && last->place() == item.place() && last->caller == item.caller && last->said == item.said)
                continue;
            if (kept < MOST_READINGS || items[kept - MOST_READINGS].place() != item.place()) items[kept++] = item;
        }
        items.resize(kept);
    }

    const Grammar& grammar;
    std::unordered_map<int64_t, int64_t> markers;                          // a condition -> the id of its fact's marker
    std::vector<std::vector<Shape>> shapes{size_t(grammar.nonterminals)};  // those whose conditions the table meets
    Facts required = 0;

    std::unordered_map<Facts, Reach> reaches;
    std::unordered_map<Places, std::unordered_map<Facts, bool>> goals;
    size_t goal_count = 0;
    std::vector<Frame> frames;
    std::map<std::tuple<int32_t, int32_t, int32_t>, int32_t> frame_ids;
    std::vector<Step> history;
};

}  // namespace t2t
