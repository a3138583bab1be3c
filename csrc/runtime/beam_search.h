// Beam search, for every model and back end. A beam of 1 is greedy search.
//
// A hypothesis that ends keeps its place in the beam, so a table's beam narrows until the table leaves the batch. It
// leaves early once no live hypothesis can beat the texts that it has. Under a grammar, a hypothesis may go on only
// with an id that one of its derivations expects, so each can end.
#pragma once

#include <cmath>

#include "constraints.h"
#include "exchange.h"

namespace t2t {

struct Text {
    Ids ids;      // without START and END
    Ids sources;  // the cell that each would be copied from, or -1
    double log_probability;
    Ids rules;     // its derivation, under a grammar
    bool ended;    // false if it ran into the maximum length
    double score;  // the log-probability less the rules' costs, after the length penalty
};

using Texts = std::vector<Text>;  // one table's, best first

class BeamSearch {
  public:
    BeamSearch(const Rules& rules, const Tables& tables, const Request& request, const Reply& reply)
        : rules(rules), tables(tables), request(request), reply(reply) {}

    // step(rows) fills the reply to the request.
    template <class Step>
    std::vector<Texts> run(Step&& step) {
        for (; live_count < tables.count(); ++live_count) begin(live[live_count], live_count);
        for (int64_t length = 0; live_count; ++length) {
            write_request(length);
            step(live_count);
            next_count = 0;
            for (int64_t table = 0; table < tables.count(); ++table)
                if (request.offsets[table] < request.offsets[table + 1]) extend(table);
            std::swap(live, next);
            live_count = next_count;
        }
        for (Texts& texts : finished)
            if (int64_t(texts.size()) > rules.n_best) texts.resize(rules.n_best);
        return std::move(finished);
    }

    // The bytes of this step's bans that may differ from their table's. They are all that a GPU needs to be sent.
    const Ids& changed_bytes() const { return changed; }

    // Each row's score so far. It is null where more than that and a word's log-probability decides the next beam.
    const float* scores() const { return rules.copying || rules.grammar.rules ? nullptr : live_scores.data(); }

  private:
    struct Hypothesis {
        int64_t table, parent;
        double score = 0;  // the log-probability less the cost
        double cost = 0;   // of the cheapest derivation that begins with its ids
        Ids ids, sources;
        Ids repeats;  // the ids that would make it loop, or say a marker again
        Quotation quotation;
        Items items;
    };

    struct Extension {
        double score, cost;
        int64_t row, id;

        bool beats(const Extension& other) const {
            if (score != other.score) return score > other.score;
            return row != other.row ? row < other.row : id < other.id;
        }
    };

    uint8_t* banned(int64_t row) const { return request.banned + row * bytes_for(rules.words); }

    void begin(Hypothesis& hypothesis, int64_t index) {
        const Table table(tables, index);
        hypothesis.table = index;
        hypothesis.parent = index;
        if (rules.grammar.rules)
            derivations.emplace_back(rules.grammar, table, index).start(hypothesis.items);
        else if (rules.markers)
            find_spent_markers({}, table, hypothesis.repeats);
    }

    void write_request(int64_t length) {
        changed.clear();
        std::fill_n(request.offsets, tables.count() + 1, 0);
        for (int64_t row = 0; row < live_count; ++row) {
            const Hypothesis& hypothesis = live[row];
            ++request.offsets[hypothesis.table + 1];
            request.tables[row] = hypothesis.table;
            request.parents[row] = hypothesis.parent;
            request.previous[row] = length ? hypothesis.ids.back() : START;
            live_scores[row] = hypothesis.score;
            write_bans(hypothesis, banned(row));
        }
        for (int64_t table = 0; table < tables.count(); ++table) request.offsets[table + 1] += request.offsets[table];
    }

    // A row's bans start as its table's, and a few bits are then changed.
    void write_bans(const Hypothesis& hypothesis, uint8_t* bits) {
        const int64_t bytes = bytes_for(rules.words);
        const auto change = [&](auto set_or_clear, int64_t id) {
            if (id >= rules.words) return;
            set_or_clear(bits, id);
            changed.push_back(bits + id / 8 - request.banned);
        };
        if (rules.grammar.rules) {
            std::fill_n(bits, bytes, 0xFF);
            for (const Item& item : hypothesis.items) change(clear_bit, item.next);
            return;
        }
        if (rules.forbidden)
            std::copy_n(rules.forbidden + hypothesis.table * bytes, bytes, bits);
        else
            std::fill_n(bits, bytes, 0);
        change(set_bit, PAD);
        change(set_bit, START);
        if (int64_t(hypothesis.ids.size()) < rules.min_length) change(set_bit, END);
        if (rules.copying) change(set_bit, UNKNOWN);
        for (int64_t id : hypothesis.repeats) change(set_bit, id);
    }

    bool is_barred(int64_t row, int64_t id) const {
        if (id < rules.words) return has_bit(banned(row), id);
        return rules.grammar.rules ? !Derivations::cheapest(live[row].items, id) : contains(live[row].repeats, id);
    }

    // Whether a row's next id with this log-probability could be among the best so far. -inf and NaN cannot.
    bool is_promising(int64_t row, float score) const {
        return score >= LOWEST && (int64_t(best.size()) < room || live[row].score + score >= best.back().score);
    }

    void offer(int64_t row, int64_t id, float score) {
        const Hypothesis& parent = live[row];
        const Item* item = Derivations::cheapest(parent.items, id);
        const double cost = item ? item->cost : 0;
        const Extension extension{parent.score + score - (cost - parent.cost), cost, row, id};
        auto place = best.end();
        while (place != best.begin() && extension.beats(place[-1])) --place;
        if (place != best.begin() && place[-1].row == row && place[-1].id == id) return;  // an equal cell
        best.insert(place, extension);
        if (int64_t(best.size()) > room) best.pop_back();
    }

    // Copying only adds to the cells' probabilities, so a row's best ids are among the cells and the best words.
    void offer_words_and_cells(int64_t row, const Table& table) {
        const float* cell_scores = reply.cell_scores + row * tables.tokens.steps;
        for (int64_t at = row * rules.beam; at < (row + 1) * rules.beam && is_promising(row, reply.scores[at]); ++at)
            if (!(rules.copying && table.has(reply.words[at]))) offer(row, reply.words[at], reply.scores[at]);
        for (int64_t cell = 0; rules.copying && cell < table.size; ++cell) {
            const int64_t id = table.ids[cell];
            if (!is_promising(row, cell_scores[cell]) || is_barred(row, id)) continue;
            if (id < rules.words || live[row].quotation.allows(cell, table))
                offer(row, id, cell_scores[table.find(id)]);
        }
    }

    // Renormalised, so that the beam does not come to prefer texts that leave a strange value out.
    void offer_rest_of_value(int64_t row, const Table& table) {
        constexpr float LEAST = -80;
        const float* cell_scores = reply.cell_scores + row * tables.tokens.steps;
        options.clear();
        double total = 0;
        for (int64_t cell : live[row].quotation.due) {
            const int64_t id = table.ids[cell];
            if (std::any_of(options.begin(), options.end(), [&](Candidate known) { return known.id == id; })) continue;
            options.push_back({is_barred(row, id) ? LEAST : std::max(cell_scores[cell], LEAST), id});
            total += std::exp(double(options.back().score));
        }
        for (Candidate option : options) {
            const float score = option.score - std::log(total);
            if (is_promising(row, score)) offer(row, option.id, score);
        }
    }

    // The cell with the most attention among those that could give this id. An unknown word can come from any.
    int64_t source_of(int64_t row, int64_t id, const Table& table) const {
        const float* attention = reply.attention + row * tables.tokens.steps;
        int64_t source = -1;
        for (int64_t cell = 0; cell < table.size; ++cell)
            if ((table.ids[cell] == id || id == UNKNOWN) && (source < 0 || attention[cell] > attention[source]))
                source = cell;
        return source;
    }

    void extend(int64_t index) {
        const Table table(tables, index);
        Texts& texts = finished[index];
        room = rules.beam - int64_t(texts.size());
        best.clear();
        for (int64_t row = request.offsets[index]; row < request.offsets[index + 1]; ++row) {
            if (live[row].quotation.committed)
                offer_rest_of_value(row, table);
            else
                offer_words_and_cells(row, table);
        }

        const auto stops = [&](const Extension& chosen) {
            return chosen.id == END || int64_t(live[chosen.row].ids.size()) >= rules.max_length;
        };
        for (const Extension& chosen : best)
            if (stops(chosen)) finish(chosen, texts);
        best.erase(std::remove_if(best.begin(), best.end(), stops), best.end());
        if (best.empty() || is_hopeless(best.front(), texts)) return;
        for (const Extension& chosen : best) grow(chosen, table);
    }

    double penalised(double log_probability, int64_t length) const {
        return rules.length_penalty ? log_probability / std::pow(length + 1, rules.length_penalty) : log_probability;
    }

    // A log-probability only falls, so the most that a hypothesis can hope for is to keep it to the maximum length.
    bool is_hopeless(const Extension& leader, const Texts& texts) const {
        if (int64_t(texts.size()) < rules.n_best) return false;
        const Text& rival = texts[rules.n_best - 1];
        return rival.ended && penalised(leader.score, rules.max_length) < rival.score;
    }

    void finish(const Extension& chosen, Texts& texts) const {
        const Hypothesis& parent = live[chosen.row];
        Text text{parent.ids, parent.sources, chosen.score + chosen.cost, {}, chosen.id == END};
        if (text.ended && rules.grammar.rules)
            text.rules = derivations[parent.table].rules_of(*Derivations::cheapest(parent.items, END));
        text.score = penalised(chosen.score, parent.ids.size());
        const auto is_worse = [&](const Text& other) {
            return text.ended != other.ended ? text.ended : text.score > other.score;
        };
        const auto place = std::find_if(texts.begin(), texts.end(), is_worse);
        texts.insert(place, std::move(text));
    }

    // Hypotheses are overwritten and never freed, so that a step allocates nothing.
    void grow(const Extension& chosen, const Table& table) {
        const Hypothesis& parent = live[chosen.row];
        Hypothesis& child = next[next_count++];
        child.table = parent.table;
        child.parent = chosen.row;
        child.score = chosen.score;
        child.cost = chosen.cost;
        assign_longer(child.ids, parent.ids, chosen.id);
        assign_longer(child.sources, parent.sources, source_of(chosen.row, chosen.id, table));
        if (rules.grammar.rules) return derivations[child.table].advance(parent.items, chosen.id, child.items);
        find_repeating(child.ids, rules.no_repeat, table, child.repeats);
        if (rules.markers) find_spent_markers(child.ids, table, child.repeats);
        if (rules.copying) child.quotation.follow(parent.quotation, chosen.id, table, rules.words);
    }

    static void assign_longer(Ids& target, const Ids& source, int64_t last) {
        if (target.capacity() <= source.size()) target.reserve(2 * source.size() + 32);
        target = source;
        target.push_back(last);
    }

    const Rules rules;
    const Tables& tables;
    const Request request;
    const Reply reply;

    std::vector<Hypothesis> live = std::vector<Hypothesis>(tables.count() * rules.beam);
    std::vector<Hypothesis> next = live;
    std::vector<float> live_scores = std::vector<float>(live.size());
    int64_t live_count = 0, next_count = 0;
    Ids changed;
    std::vector<Derivations> derivations;  // for each table, under a grammar
    std::vector<Texts> finished = std::vector<Texts>(tables.count());

    // For the table that is being extended.
    int64_t room = 0;  // the beam, less its finished texts
    std::vector<Extension> best;
    std::vector<Candidate> options;
};

}  // namespace t2t
