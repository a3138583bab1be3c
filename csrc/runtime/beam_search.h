// Beam search, for every model and back end. A beam of 1 is greedy search.
//
// A hypothesis that ends keeps its place in the beam, so a table's beam narrows until the table leaves the batch.
#pragma once

#include <cmath>
#include <functional>
#include <tuple>

#include "../ops/candidates.h"
#include "constraints.h"

namespace t2t {

struct Search {
    int64_t beam, min_length, max_length;
    int64_t no_repeat;  // the length of the runs that a text may not repeat, or 0
    int64_t words;
    bool copying;
    const uint8_t* forbidden;  // null, or [tables, a bit for each word]
};

// The table, the ids, the cell that each would be copied from or -1, the log-probability, and whether it reached END.
using Finished = std::tuple<int64_t, Ids, Ids, double, bool>;

class BeamSearch {
  public:
    BeamSearch(Search search, Cells cells, Request request, Reply reply)
        : search(search), cells(cells), request(request), reply(reply), room(cells.layout.rows, search.beam) {
        for (int64_t table = 0; table < cells.layout.rows; ++table) live.push_back({table, table});
    }

    // step(rows) fills the reply to the request.
    template <class Step>
    std::vector<Finished> run(Step&& step) {
        for (int64_t length = 0; !live.empty(); ++length) {
            write_request(length);
            step(int64_t(live.size()));
            std::vector<Hypothesis> next;
            for (int64_t table = 0; table < cells.layout.rows; ++table) extend(table, length, next);
            live = std::move(next);
        }
        return std::move(finished);
    }

  private:
    struct Hypothesis {
        int64_t table, parent;
        double score = 0;
        Ids ids = {}, sources = {}, repeats = {};
        Quotation quotation = {};
    };

    struct Extension {
        double score;
        int64_t row, id;
    };

    uint8_t* banned(int64_t row) const { return request.banned + row * bytes_for(search.words); }

    void write_request(int64_t length) {
        std::fill_n(request.offsets, cells.layout.rows + 1, 0);
        for (int64_t row = 0, bytes = bytes_for(search.words); row < int64_t(live.size()); ++row) {
            const Hypothesis& hypothesis = live[row];
            ++request.offsets[hypothesis.table + 1];
            request.tables[row] = hypothesis.table;
            request.parents[row] = hypothesis.parent;
            request.previous[row] = length ? hypothesis.ids.back() : START;

            if (search.forbidden)
                std::copy_n(search.forbidden + hypothesis.table * bytes, bytes, banned(row));
            else
                std::fill_n(banned(row), bytes, 0);
            for (int64_t id : {PAD, START, length < search.min_length ? END : PAD, search.copying ? UNKNOWN : PAD})
                set_bit(banned(row), id);
            for (int64_t id : hypothesis.repeats)
                if (id < search.words) set_bit(banned(row), id);
        }
        for (int64_t table = 0; table < cells.layout.rows; ++table)
            request.offsets[table + 1] += request.offsets[table];
    }

    // A row's possible next ids, each once. Copying only adds to the cells' probabilities, so the best ids are among
    // the cells and the best words.
    void list_options(int64_t row, const Table& table) {
        const Hypothesis& hypothesis = live[row];
        const float* cell_scores = reply.cell_scores + row * cells.layout.steps;
        const auto option_for = [&](int64_t id) {
            return std::find_if(options.begin(), options.end(), [&](Candidate option) { return option.id == id; });
        };
        options.clear();
        if (hypothesis.quotation.committed) {
            // Renormalised, so that the beam does not come to prefer texts that leave a strange value out.
            double total = 0;
            for (int64_t cell : hypothesis.quotation.due)
                if (option_for(table.ids[cell]) == options.end()) {
                    const bool barred = is_barred(row, table.ids[cell]);
                    options.push_back({barred ? -80.f : std::max(cell_scores[cell], -80.f), table.ids[cell]});
                    total += std::exp(double(options.back().score));
                }
            for (Candidate& option : options) option.score -= std::log(total);
            return;
        }
        for (int64_t at = row * search.beam; at < (row + 1) * search.beam; ++at)
            if (reply.scores[at] >= LOWEST) options.push_back({reply.scores[at], reply.words[at]});
        for (int64_t cell = 0; search.copying && cell < table.size; ++cell) {
            const int64_t id = table.ids[cell];
            if (is_barred(row, id) || (id >= search.words && !hypothesis.quotation.allows(cell, table))) continue;
            if (const auto known = option_for(id); known != options.end())
                known->score = cell_scores[cell];
            else
                options.push_back({cell_scores[cell], id});
        }
    }

    bool is_barred(int64_t row, int64_t id) const {
        return id < search.words ? has_bit(banned(row), id) : contains(live[row].repeats, id);
    }

    // The cell with the most attention among those that could give this id. An unknown word can come from any.
    int64_t source_of(int64_t row, int64_t id, const Table& table) const {
        const float* attention = reply.attention + row * cells.layout.steps;
        int64_t source = -1;
        for (int64_t cell = 0; cell < table.size; ++cell)
            if ((table.ids[cell] == id || id == UNKNOWN) && (source < 0 || attention[cell] > attention[source]))
                source = cell;
        return source;
    }

    void extend(int64_t index, int64_t length, std::vector<Hypothesis>& next) {
        const Table table(cells, index);
        extensions.clear();
        for (int64_t row = request.offsets[index]; row < request.offsets[index + 1]; ++row) {
            list_options(row, table);
            for (Candidate option : options)
                if (option.score >= LOWEST) extensions.push_back({live[row].score + option.score, row, option.id});
        }
        const auto kept = extensions.begin() + std::min<int64_t>(room[index], extensions.size());
        std::partial_sort(extensions.begin(), kept, extensions.end(), [](Extension a, Extension b) {
            return std::tie(b.score, a.row, a.id) < std::tie(a.score, b.row, b.id);
        });

        std::for_each(extensions.begin(), kept, [&](Extension chosen) {
            const Hypothesis& parent = live[chosen.row];
            if (chosen.id == END || length == search.max_length) {
                finished.emplace_back(index, parent.ids, parent.sources, chosen.score, chosen.id == END);
                --room[index];
                return;
            }
            Hypothesis child{index, chosen.row, chosen.score, appended(parent.ids, chosen.id),
                             appended(parent.sources, source_of(chosen.row, chosen.id, table))};
            child.repeats = repeating(child.ids, search.no_repeat, table);
            if (search.copying) child.quotation = parent.quotation.after(chosen.id, table, search.words);
            next.push_back(std::move(child));
        });
    }

    static Ids appended(const Ids& ids, int64_t id) {
        Ids longer(ids.size() + 1, id);
        std::copy(ids.begin(), ids.end(), longer.begin());
        return longer;
    }

    const Search search;
    const Cells cells;
    const Request request;
    const Reply reply;
    Ids room;  // for each table, the beam less its finished hypotheses
    std::vector<Hypothesis> live;
    std::vector<Finished> finished;
    std::vector<Candidate> options;  // this and the next are kept only to be reused
    std::vector<Extension> extensions;
};

// For a model whose step runs in Python.
inline std::vector<Finished> beam_search(Search search, Cells cells, Request request, Reply reply,
                                         std::function<void(int64_t)> step) {
    return BeamSearch(search, cells, request, reply).run(step);
}

}  // namespace t2t
