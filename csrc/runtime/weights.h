// A model's tensors under their PyTorch names, and the description that says which there must be.
#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "../ops/cpu/packed_layer.h"

namespace t2t {

using Shape = std::vector<int64_t>;

enum class EncoderKind { FLAT, STACKED, BIDIRECTIONAL, TWO_LEVEL };
enum class FieldInput { NONE, CONCATENATION, GATING, LABELLING };
enum class AttentionKind { WORD, DUAL, ADDITIVE, COARSE_TO_FINE };

// The names are those of config.json. The first four are the lengths of the embeddings.
struct Architecture {
    int64_t word_count, field_count, position_count, name_part_count;
    int64_t word_size, field_size, position_size, hidden_size;
    EncoderKind encoder;
    FieldInput fields;
    AttentionKind attention;
    float attention_scale;
    bool within_records, copying, field_names;
    // Paper 2's supervision, which leaves tensors in the file.
    bool labeller, crf, autoencoder, multilabel;

    bool has_tags() const {
        const bool encoder_reads_them = fields == FieldInput::CONCATENATION || fields == FieldInput::GATING;
        return encoder_reads_them || copying || attention == AttentionKind::DUAL;
    }

    int64_t tag_size() const { return field_size + 2 * position_size; }
};

struct Tensor {
    const float* data;
    Shape shape;
};

// A layer of fewer inputs gains nothing from a narrow precision, which must convert them and scale each output.
constexpr int64_t SHALLOWEST_TO_NARROW = 64;

// Hands tensors out by name, and holds each to the shape that the architecture gives it.
class Weights {
  public:
    Weights(std::map<std::string, Tensor> tensors, Precision precision)
        : precision(precision), tensors(std::move(tensors)) {}

    // Empty if there is no such tensor.
    Shape shape_of(const std::string& name) const { return tensors.count(name) ? tensors.at(name).shape : Shape(); }

    const float* take(const std::string& name, const Shape& shape) {
        const auto found = tensors.find(name);
        if (found == tensors.end()) throw std::invalid_argument("there is no tensor " + name);
        if (found->second.shape != shape)
            throw std::invalid_argument(name + " has the shape " + spelled(found->second.shape) + ", not " +
                                        spelled(shape));
        taken.insert(name);
        return found->second.data;
    }

    Dense take_dense(const std::string& name, int64_t outputs, int64_t depth) {
        return {take(name + ".weight", {outputs, depth}), take(name + ".bias", {outputs}), outputs, depth};
    }

    PackedLayer take_packed(const std::string& name, int64_t outputs, int64_t depth) {
        return pack(take_dense(name, outputs, depth));
    }

    PackedLayer pack(const Dense& dense) const { return {dense, precision_at(dense.depth)}; }

    PackedLayer pack(int64_t outputs, int64_t depth, const std::function<Channel(int64_t)>& channel_at) const {
        return PackedLayer(outputs, depth, precision_at(depth), channel_at);
    }

    void check_all_taken() const {
        for (const auto& [name, tensor] : tensors)
            if (!taken.count(name))
                throw std::invalid_argument("the tensor " + name + " is unknown to this architecture");
    }

    const Precision precision;

  private:
    Precision precision_at(int64_t depth) const {
        return depth < SHALLOWEST_TO_NARROW ? Precision::FLOAT32 : precision;
    }

    static std::string spelled(const Shape& shape) {
        std::string sizes;
        for (int64_t size : shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
        return "[" + sizes + "]";
    }

    const std::map<std::string, Tensor> tensors;
    std::set<std::string> taken;
};

}  // namespace t2t
