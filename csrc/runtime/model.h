// A whole model on packed weights. Any number of threads may use it.
#pragma once

#include "beam_search.h"
#include "decoder.h"

namespace t2t {

class Model {
  public:
    // It keeps pointers into the tensors.
    Model(const Architecture& architecture, Weights& weights)
        : architecture(architecture),
          embeddings(weights.take("words.weight", {architecture.word_count, architecture.word_size})),
          encoder(weights, architecture, embeddings),
          decoder(DecoderWeights::load(weights, architecture, embeddings)) {
        if (architecture.has_tags()) tag_embedding.emplace(weights, architecture);
        take_supervision(weights);
        weights.check_all_taken();
    }

    // A small model's weights stay in each core's cache, so each thread takes whole tables and never waits for another.
    // A large one's step is bound by reading them, so the threads share out each product, and read them once.
    bool is_small() const { return decoder.bytes() <= 4 << 20; }

    // No more than `batch_size` tables are decoded together.
    std::vector<Texts> search(int threads, const Tables& tables, const Rules& rules, int64_t batch_size) const {
        check(tables);
        if (!tables.count()) return {};
        const bool leaves_threads_idle = tables.count() < threads && decoder.bytes() > 1 << 20;
        if (!is_small() || leaves_threads_idle) return search_together(threads, tables, rules);

        // Enough rows to fill the products' tiles, and few enough for their activations to stay in the cache.
        constexpr int64_t BEST_ROWS = 96;
        const int64_t most = std::min(batch_size, ceil_div(BEST_ROWS, rules.beam));
        // Groups are even, and every thread gets as many, or one would still be at work when the others are done.
        const int64_t size = ceil_div(tables.count(), ceil_div(tables.count(), most * threads) * threads);
        std::vector<Texts> found(tables.count());
        parallel_for(threads, ceil_div(tables.count(), size), [&](int64_t group, Worker) {
            const Span own{group * size, std::min((group + 1) * size, tables.count())};
            Rules own_rules = rules;
            if (rules.forbidden) own_rules.forbidden += own.begin * bytes_for(rules.words);
            own_rules.grammar = rules.grammar.from_table(own.begin);
            std::vector<Texts> texts = search_together(1, tables.slice(own), own_rules);
            std::move(texts.begin(), texts.end(), found.begin() + own.begin);
        });
        return found;
    }

    // The attentions behind each id of one table's text. The search keeps none, so this walks the text again.
    std::vector<HeatMaps> heat_maps(const Tables& table, const Ids& text) const {
        check(table);
        check_range(text, architecture.word_count + table.tokens.steps);
        Decoder walker = start(1, table, /*for_search=*/false);
        const Exchange exchange(table, 1, architecture.word_count);
        std::vector<HeatMaps> maps;
        for (size_t step = 0; step < text.size(); ++step) {
            exchange.request.previous[0] = step ? text[step - 1] : START;
            walker.advance(1, exchange.request);
            maps.push_back(walker.maps());
        }
        return maps;
    }

    // [records, fields]: the scores of paper 2's labeller, before any CRF.
    Matrix label_scores(int threads, const Tables& tables) const {
        if (!labeller) throw std::invalid_argument("this model has no labeller");
        check(tables);
        const Encoding encoding = encoder(threads, tables, tags_of(tables));
        return linear({threads}, labeller->output, linear_tanh({threads}, labeller->hidden, encoding.record_states));
    }

    const Architecture architecture;

  private:
    struct Labeller {
        PackedLayer hidden, output;
    };

    // Generation uses none of these, but a file that has them wrong is not this model's.
    void take_supervision(Weights& weights) {
        const int64_t size = architecture.hidden_size;
        const int64_t fields = architecture.field_count;
        if (architecture.labeller)
            labeller = Labeller{weights.take_packed("labeller.hidden", size, size),
                                weights.take_packed("labeller.output", fields, size)};
        if (architecture.crf) {
            weights.take("labeller.crf.transitions", {fields, fields});
            weights.take("labeller.crf.start", {fields});
            weights.take("labeller.crf.end", {fields});
        }
        if (architecture.autoencoder) LstmWeights(weights, "text_encoder", architecture.word_size, size);
        if (architecture.multilabel) {
            weights.take_dense("multilabel.hidden", size, size);
            weights.take_dense("multilabel.output", fields, size);
        }
    }

    static void check_range(const Ids& ids, int64_t end) {
        if (std::any_of(ids.begin(), ids.end(), [&](int64_t id) { return id < 0 || id >= end; }))
            throw std::out_of_range("an id lies outside its embedding");
    }

    void check(const Tables& tables) const {
        check_range(tables.words, architecture.word_count);
        check_range(tables.ids, architecture.word_count + tables.tokens.steps);
        check_range(tables.record_fields, architecture.field_count);
        check_range(tables.from_start, architecture.position_count);
        check_range(tables.from_end, architecture.position_count);
        check_range(tables.name_parts, architecture.name_part_count);
    }

    Tags tags_of(const Tables& tables) const { return tag_embedding ? (*tag_embedding)(tables) : Tags(); }

    Decoder start(int threads, const Tables& tables, bool for_search) const {
        const Tags tags = tags_of(tables);
        return Decoder(threads, decoder, tables, tags, encoder(threads, tables, tags), for_search);
    }

    std::vector<Texts> search_together(int threads, const Tables& tables, const Rules& rules) const {
        const FlushToZero flush;
        Decoder batch = start(threads, tables, /*for_search=*/true);
        const Exchange exchange(tables, rules.beam, rules.words);
        BeamSearch search(rules, tables, exchange.request, exchange.reply);
        return search.run(
            [&](int64_t rows) { batch.step(rows, rules.beam, exchange.request, search.scores(), exchange.reply); });
    }

    const float* embeddings;
    std::optional<TagEmbedding> tag_embedding;
    Encoder encoder;
    DecoderWeights decoder;
    std::optional<Labeller> labeller;
};

}  // namespace t2t
