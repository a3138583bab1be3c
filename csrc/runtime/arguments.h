// The runtime's structures, read by name from dictionaries of numbers and NumPy arrays.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "../ops/binding.h"
#include "exchange.h"
#include "weights.h"

namespace t2t {

// Anything else is converted to it.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

inline void require(bool condition, const std::string& message) {
    if (!condition) throw std::invalid_argument(message);
}

template <class Kind>
Kind read_kind(const py::dict& fields, const char* name, const std::map<std::string, Kind>& kinds) {
    const auto value = fields[name].cast<std::string>();
    require(kinds.count(value), std::string(name) + " is " + value + ", which the runtime does not know");
    return kinds.at(value);
}

inline Architecture read_architecture(const py::dict& fields) {
    Architecture model;
    read_field(fields, "word_count", model.word_count);
    read_field(fields, "field_count", model.field_count);
    read_field(fields, "position_count", model.position_count);
    read_field(fields, "name_part_count", model.name_part_count);
    read_field(fields, "word_size", model.word_size);
    read_field(fields, "field_size", model.field_size);
    read_field(fields, "position_size", model.position_size);
    read_field(fields, "hidden_size", model.hidden_size);
    read_field(fields, "attention_scale", model.attention_scale);
    read_field(fields, "within_records", model.within_records);
    read_field(fields, "copying", model.copying);
    read_field(fields, "field_names", model.field_names);
    read_field(fields, "labeller", model.labeller);
    read_field(fields, "crf", model.crf);
    read_field(fields, "autoencoder", model.autoencoder);
    read_field(fields, "multilabel", model.multilabel);
    model.encoder = read_kind<EncoderKind>(fields, "encoder",
                                           {{"flat", EncoderKind::FLAT},
                                            {"stacked", EncoderKind::STACKED},
                                            {"bidirectional", EncoderKind::BIDIRECTIONAL},
                                            {"two-level", EncoderKind::TWO_LEVEL}});
    model.fields = read_kind<FieldInput>(fields, "fields",
                                         {{"none", FieldInput::NONE},
                                          {"concatenation", FieldInput::CONCATENATION},
                                          {"gating", FieldInput::GATING},
                                          {"labelling", FieldInput::LABELLING}});
    model.attention = read_kind<AttentionKind>(fields, "attention",
                                               {{"word", AttentionKind::WORD},
                                                {"dual", AttentionKind::DUAL},
                                                {"additive", AttentionKind::ADDITIVE},
                                                {"coarse-to-fine", AttentionKind::COARSE_TO_FINE}});
    return model;
}

inline Ids read_ids(const py::dict& fields, const char* name) {
    const Array<int64_t> array(fields[name]);
    return Ids(array.data(), array.data() + array.size());
}

inline Tables read_tables(const py::dict& fields) {
    Tables tables;
    tables.tokens = Layout(read_ids(fields, "token_offsets"));
    tables.records = Layout(read_ids(fields, "record_offsets"));
    tables.record_tokens = Layout(read_ids(fields, "record_token_offsets"));
    const auto one_for_each = [&](const char* name, int64_t count) {
        Ids ids = read_ids(fields, name);
        require(int64_t(ids.size()) == count, std::string(name) + " does not fit its layout");
        return ids;
    };
    tables.words = one_for_each("words", tables.tokens.items());
    tables.ids = one_for_each("ids", tables.tokens.items());
    tables.fields = one_for_each("fields", tables.tokens.items());
    tables.from_start = one_for_each("from_start", tables.tokens.items());
    tables.from_end = one_for_each("from_end", tables.tokens.items());
    tables.quoted = one_for_each("quoted", tables.tokens.items());
    tables.record_fields = one_for_each("record_fields", tables.records.items());
    tables.name_parts = read_ids(fields, "name_parts");

    require(tables.count() > 0 && tables.records.rows() == tables.count(), "there must be tables, each with records");
    require(tables.record_tokens.rows() == tables.records.items(), "each record must have its tokens");
    for (int64_t table = 0; table < tables.count(); ++table) {
        const Span tokens = tables.record_tokens.span(tables.records.span(table));
        require(tokens.size() > 0 && tokens.end == tables.tokens.span(table).end,
                "a table must be its records' tokens");
    }
    return tables;
}

// An array that is used where it lies, and so must already be of this type and at least this long.
template <class T>
T* borrow(const py::dict& fields, const char* name, int64_t size) {
    using Exact = py::array_t<T, py::array::c_style>;
    require(Exact::check_(fields[name]), std::string(name) + " has the wrong type or order");
    auto array = fields[name].cast<Exact>();
    require(array.size() >= size, std::string(name) + " is too short");
    return array.mutable_data();
}

inline const int64_t* borrow_offsets(const py::dict& fields, const char* name, int64_t rows) {
    const int64_t* offsets = borrow<int64_t>(fields, name, rows + 1);
    require(offsets[0] == 0 && std::is_sorted(offsets, offsets + rows + 1), std::string(name) + " must ascend from 0");
    return offsets;
}

// end_at(index) is what each must be below.
template <class End>
const int64_t* borrow_indices(const py::dict& fields, const char* name, int64_t size, End end_at) {
    const int64_t* indices = borrow<int64_t>(fields, name, size);
    for (int64_t at = 0; at < size; ++at)
        if (indices[at] < 0 || indices[at] >= end_at(at))
            throw std::out_of_range(std::string(name) + " is out of range");
    return indices;
}

inline Grammar read_grammar(const py::dict& fields, int64_t plans, int64_t words) {
    const auto below = [](int64_t end) { return [end](int64_t) { return end; }; };
    Grammar grammar;
    grammar.rules = py::len(fields["heads"]);
    read_field(fields, "nonterminals", grammar.nonterminals);
    read_field(fields, "conditions", grammar.conditions);
    require(grammar.rules > 0 && grammar.conditions >= 0, "a grammar must have rules");
    grammar.heads = borrow_indices(fields, "heads", grammar.rules, below(grammar.nonterminals));
    grammar.costs = borrow<float>(fields, "costs", grammar.rules);

    grammar.symbol_offsets = borrow_offsets(fields, "symbol_offsets", grammar.rules);
    const int64_t symbols = grammar.symbol_offsets[grammar.rules];
    grammar.symbol_types = borrow_indices(fields, "symbol_types", symbols, below(PLACE + 1));
    const int64_t ends[] = {words, grammar.conditions, grammar.nonterminals};
    const auto end_of_symbol = [&](int64_t at) { return ends[grammar.symbol_types[at]]; };
    grammar.symbols = borrow_indices(fields, "symbols", symbols, end_of_symbol);

    grammar.need_offsets = borrow_offsets(fields, "need_offsets", grammar.rules);
    const int64_t needs = grammar.need_offsets[grammar.rules];
    grammar.needs = borrow_indices(fields, "needs", needs, below(grammar.conditions));
    grammar.need_says = borrow<int64_t>(fields, "need_says", needs);

    grammar.plan_offsets = borrow_offsets(fields, "plan_offsets", plans);
    const int64_t met = grammar.plan_offsets[plans];
    grammar.met = borrow_indices(fields, "met", met, below(grammar.conditions));
    grammar.met_facts = borrow_indices(fields, "met_facts", met, below(8 * sizeof(Facts)));
    grammar.required = borrow<Facts>(fields, "required", plans);
    return grammar;
}

// With the cell of each fact's marker, for a network that reads the plans as tables.
inline Grammar read_grammar(const py::dict& fields, const Tables& tables, int64_t words) {
    Grammar grammar = read_grammar(fields, tables.count(), words);
    const int64_t* offsets = grammar.plan_offsets;
    const auto size_of_table = [&](int64_t at) {
        return tables.tokens.span(std::upper_bound(offsets, offsets + tables.count(), at) - offsets - 1).size();
    };
    grammar.met_cells = borrow_indices(fields, "met_cells", offsets[tables.count()], size_of_table);
    return grammar;
}

inline Rules read_rules(const py::dict& fields, const Tables& tables) {
    Rules rules{};
    read_field(fields, "beam", rules.beam);
    read_field(fields, "min_length", rules.min_length);
    read_field(fields, "max_length", rules.max_length);
    read_field(fields, "no_repeat", rules.no_repeat);
    read_field(fields, "n_best", rules.n_best);
    read_field(fields, "length_penalty", rules.length_penalty);
    read_field(fields, "words", rules.words);
    read_field(fields, "copying", rules.copying);
    read_field(fields, "markers", rules.markers);
    require(rules.beam > 0 && rules.n_best > 0 && rules.no_repeat != 1, "the search's rules are out of range");
    if (!fields["forbidden"].is_none())
        rules.forbidden = borrow<uint8_t>(fields, "forbidden", tables.count() * bytes_for(rules.words));
    if (!fields["grammar"].is_none()) rules.grammar = read_grammar(fields["grammar"], tables, rules.words);
    return rules;
}

inline Request read_request(const py::dict& fields, const Tables& tables, const Rules& rules) {
    const int64_t rows = tables.count() * rules.beam;
    Request request;
    request.offsets = borrow<int64_t>(fields, "offsets", tables.count() + 1);
    request.tables = borrow<int64_t>(fields, "tables", rows);
    request.parents = borrow<int64_t>(fields, "parents", rows);
    request.previous = borrow<int64_t>(fields, "previous", rows);
    request.banned = borrow<uint8_t>(fields, "banned", rows * bytes_for(rules.words));
    return request;
}

inline Reply read_reply(const py::dict& fields, const Tables& tables, const Rules& rules) {
    const int64_t rows = tables.count() * rules.beam;
    Reply reply;
    reply.scores = borrow<float>(fields, "scores", rows * rules.beam);
    reply.words = borrow<int64_t>(fields, "words", rows * rules.beam);
    reply.cell_scores = borrow<float>(fields, "cell_scores", rows * tables.tokens.steps);
    reply.attention = borrow<float>(fields, "attention", rows * tables.tokens.steps);
    return reply;
}

}  // namespace t2t
