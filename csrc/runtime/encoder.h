// From a table's tokens to the states that the decoder attends to. As in t2t/model/encoders.py.
#pragma once

#include "lstm.h"

namespace t2t {

struct Encoding {
    Matrix states;
    State last;  // where the decoder starts
    Matrix record_states;
};

// An LSTM over the table's words. Their tags are joined to them, or drive the field gate, or go unused.
class WordLstm {
  public:
    WordLstm(Weights& weights, const Architecture& model, const float* embeddings, const std::string& name,
             int64_t size)
        : WordLstm(weights, model, embeddings, LstmWeights(weights, name, input_size(model), size)) {
        if (model.fields == FieldInput::GATING)
            field_gate.emplace(weights, name + ".field_gate", size, model.tag_size());
    }

    Recurrence operator()(int threads, const Tables& tables, const Tags& tags, Direction direction) const {
        RecurrenceInputs inputs{from_words({threads}, tables.words)};
        if (from_tags) inputs.tag_gates = {linear({threads}, *from_tags, tags.distinct), tags.places};
        if (field_gate) inputs.field_terms = {(*field_gate)(threads, tags.distinct), tags.places};
        return recur(threads, recurrent, tables.tokens, inputs, direction);
    }

  private:
    WordLstm(const Weights& weights, const Architecture& model, const float* embeddings, const LstmWeights& lstm)
        : from_words(lstm.pack_words(weights, model, embeddings)),
          from_tags(lstm.pack_tags(weights, model.word_size)),
          recurrent(lstm.pack_recurrent(weights)) {}

    static int64_t input_size(const Architecture& model) {
        return model.word_size + (model.fields == FieldInput::CONCATENATION ? model.tag_size() : 0);
    }

    WordGates from_words;
    std::optional<PackedLayer> from_tags;
    std::optional<FieldGate> field_gate;
    PackedLayer recurrent;
};

// An LSTM over another one's states.
struct UpperLstm {
    PackedLayer input, recurrent;

    UpperLstm(const Weights& weights, const LstmWeights& lstm)
        : input(lstm.pack_input(weights)), recurrent(lstm.pack_recurrent(weights)) {}

    Recurrence operator()(int threads, const Layout& layout, const Matrix& states, GateRows field_terms = {}) const {
        RecurrenceInputs inputs{GateRows(linear({threads}, input, states))};
        inputs.field_terms = std::move(field_terms);
        return recur(threads, recurrent, layout, inputs);
    }
};

class Encoder {
  public:
    Encoder(Weights& weights, const Architecture& model, const float* embeddings) : kind(model.encoder) {
        const int64_t size = model.hidden_size;
        if (kind == EncoderKind::BIDIRECTIONAL) {
            ahead.emplace(weights, model, embeddings, "encoder.ahead.lstm", size / 2);
            back.emplace(weights, model, embeddings, "encoder.back.lstm", size / 2);
            return;
        }
        ahead.emplace(weights, model, embeddings, "encoder.lstm", size);
        if (kind == EncoderKind::STACKED) upper.emplace(weights, LstmWeights(weights, "encoder.upper", size, size));
        if (kind != EncoderKind::TWO_LEVEL) return;
        upper.emplace(weights, LstmWeights(weights, "encoder.records", size, size));
        if (model.fields == FieldInput::GATING)
            record_gate.emplace(weights, "encoder.records.field_gate", size, model.tag_size());
    }

    Encoding operator()(int threads, const Tables& tables, const Tags& tags) const {
        Recurrence words = (*ahead)(threads, tables, tags, Direction::AHEAD);
        if (kind == EncoderKind::TWO_LEVEL) {
            Recurrence records = read_records(threads, tables, words.states, tags);
            return {std::move(words.states), std::move(records.last), std::move(records.states)};
        }
        if (kind == EncoderKind::STACKED) words = (*upper)(threads, tables.tokens, words.states);
        if (kind == EncoderKind::BIDIRECTIONAL) words = joined(words, (*back)(threads, tables, tags, Direction::BACK));
        return {std::move(words.states), std::move(words.last)};
    }

  private:
    // The upper LSTM reads the state at each record's last word.
    Recurrence read_records(int threads, const Tables& tables, const Matrix& states, const Tags& tags) const {
        const int64_t count = tables.records.items();
        const auto last_word = [&](int64_t record) { return tables.record_tokens.span(record).end - 1; };
        const auto last_tag = [&](int64_t record) { return tags.places[last_word(record)]; };
        GateRows field_terms;
        if (record_gate)
            field_terms = GateRows(
                (*record_gate)(threads, Matrix::gathered(tags.distinct.data, tags.distinct.width, count, last_tag)));
        return (*upper)(threads, tables.records, Matrix::gathered(states.data, states.width, count, last_word),
                        std::move(field_terms));
    }

    static Recurrence joined(const Recurrence& left, const Recurrence& right) {
        State last{side_by_side(left.last.hidden, right.last.hidden), side_by_side(left.last.cell, right.last.cell)};
        return {side_by_side(left.states, right.states), std::move(last)};
    }

    const EncoderKind kind;
    std::optional<WordLstm> ahead, back;
    std::optional<UpperLstm> upper;
    std::optional<FieldGate> record_gate;
};

}  // namespace t2t
