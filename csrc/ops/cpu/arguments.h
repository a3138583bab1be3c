// The structures that kernels take, which Python passes as dictionaries of their fields.
#pragma once

#include "../binding.h"
#include "adam.h"
#include "bfloat16.h"
#include "linear.h"
#include "lstm_layer.h"
#include "packed_layer.h"
#include "ragged.h"

namespace t2t {

template <>
struct Argument<Ragged> {
    static Ragged from(py::handle fields) {
        Ragged layout;
        read_field(fields, "offsets", layout.offsets);
        read_field(fields, "rows", layout.rows);
        read_field(fields, "steps", layout.steps);
        read_field(fields, "capacity", layout.capacity);
        layout.check();
        return layout;
    }
};

template <>
struct Argument<TimeSteps> {
    static TimeSteps from(py::handle fields) {
        return {Argument<const int64_t*>::from(fields["batch_sizes"]), fields["count"].cast<int64_t>(),
                fields["rows"].cast<int64_t>(), fields["tokens"].cast<int64_t>(), fields["reverse"].cast<bool>()};
    }
};

template <>
struct Argument<LayerSizes> {
    static LayerSizes from(py::handle items) {
        const auto sizes = Argument<std::vector<int64_t>>::from(items);
        return {sizes.at(0), sizes.at(1), sizes.at(2)};
    }
};

template <>
struct Argument<LayerWeights> {
    static LayerWeights from(py::handle items) {
        const auto weights = Argument<std::vector<float*>>::from(items);
        return {weights.at(0), weights.at(1), weights.at(2), weights.at(3), weights.at(4)};
    }
};

template <>
struct Argument<Float32> {
    static Float32 from(py::handle) { return {}; }
};

template <>
struct Argument<BFloat16> {
    static BFloat16 from(py::handle given) {
        static const Names available = bfloat16_instructions();
        const auto name = given.cast<std::string>();
        if (!std::count(available.begin(), available.end(), name))
            throw std::invalid_argument("this processor does not run " + name);
        return {instructions_named(name)};
    }
};

template <>
struct Argument<Operand> {
    static Operand from(py::handle fields) {
        Operand operand;
        read_field(fields, "data", operand.data);
        read_field(fields, "transposed", operand.transposed);
        return operand;
    }
};

template <>
struct Argument<Dense> {
    static Dense from(py::handle fields) {
        Dense dense;
        read_field(fields, "weight", dense.weight);
        read_field(fields, "bias", dense.bias);
        read_field(fields, "outputs", dense.outputs);
        read_field(fields, "depth", dense.depth);
        return dense;
    }
};

template <>
struct Argument<Parameter> {
    static Parameter from(py::handle fields) {
        Parameter parameter;
        read_field(fields, "size", parameter.size);
        read_field(fields, "values", parameter.values);
        read_field(fields, "gradient", parameter.gradient);
        read_field(fields, "mean", parameter.mean);
        read_field(fields, "square", parameter.square);
        read_field(fields, "width", parameter.width);
        read_field(fields, "rows", parameter.rows);
        read_field(fields, "last_steps", parameter.last_steps);
        return parameter;
    }
};

}  // namespace t2t
