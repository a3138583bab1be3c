// The cheapest derivations of a plan by the rules' costs alone, for a model that has no network.
#pragma once

#include "grammar.h"

namespace t2t {

struct Derivation {
    Ids rules;  // leftmost
    double cost;
};

// A beam for each number of facts said, so that a derivation competes only with those that have come as far.
class CountSearch {
  public:
    CountSearch(const Grammar& grammar, int64_t plan, size_t beam)
        : grammar(grammar), derivations(grammar, plan), beam(beam) {}

    std::vector<Derivation> run() {
        expand({Derivations::Places(1, 0), 0, 0, -1}, 0);
        for (const std::vector<State>& states : waiting)
            for (const State& state : states) expand(state, 0);
        std::vector<Derivation> found;
        for (const State& state : finished) {
            Ids rules;
            for (int32_t step = state.history; step >= 0; step = history[step].second)
                rules.push_back(history[step].first);
            found.push_back({Ids(rules.rbegin(), rules.rend()), state.cost});
        }
        return found;
    }

  private:
    struct State {
        Derivations::Places pending;  // the leftmost is last
        Facts said;
        double cost;
        int32_t history;
    };

    // Phrases that say no fact could otherwise be chosen in exponentially many ways between two facts.
    static constexpr size_t MOST_STEPS = 200'000;

    // A beam is kept in order of cost, and of equals the first to come stays.
    bool has_room(const std::vector<State>& states, double cost) const {
        return states.size() < beam || cost < states.back().cost;
    }

    void insert(std::vector<State>& states, State state) const {
        if (!has_room(states, state.cost)) return;
        if (states.size() == beam) states.pop_back();
        const auto is_cheaper = [](const State& a, const State& b) { return a.cost < b.cost; };
        const auto place = std::upper_bound(states.begin(), states.end(), state, is_cheaper);
        states.insert(place, std::move(state));
    }

    // Applies rules to the leftmost place until one says a fact, by every way that can be finished.
    void expand(const State& state, int depth) {
        if (state.pending.empty()) return insert(finished, state);
        if (depth > Derivations::MOST_DEPTH) return;  // a list of phrases that say no fact
        const Derivations::Places others = state.pending.substr(0, state.pending.size() - 1);
        for (const auto& shape : derivations.shapes[state.pending.back()]) {
            const Facts said = state.said | shape.says;
            if ((shape.says & state.said) || !derivations.can_finish(Derivations::joined(others, shape.places), said))
                continue;
            for (int32_t rule : shape.rules) {
                const double cost = state.cost + grammar.costs[rule];
                ++steps;
                if (shape.says && !has_room(waiting[__builtin_popcountll(said) - 1], cost)) continue;
                history.emplace_back(rule, state.history);
                State next{others, said, cost, int32_t(history.size() - 1)};
                for (int64_t at = grammar.symbol_offsets[rule + 1]; at-- > grammar.symbol_offsets[rule];)
                    if (grammar.symbol_types[at] == PLACE) next.pending += char32_t(grammar.symbols[at]);
                if (shape.says) {
                    insert(waiting[__builtin_popcountll(said) - 1], std::move(next));
                    continue;
                }
                expand(next, depth + 1);
                if (steps > MOST_STEPS) break;
            }
        }
    }

    const Grammar& grammar;
    Derivations derivations;
    const size_t beam;
    size_t steps = 0;
    std::vector<std::vector<State>> waiting{8 * sizeof(Facts)};  // by the number of facts said, less one
    std::vector<State> finished;
    std::vector<std::pair<int32_t, int32_t>> history;  // a rule, and the step before
};

}  // namespace t2t
