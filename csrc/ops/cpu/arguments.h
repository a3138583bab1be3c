// The structures that kernels take, which Python passes as dictionaries of their fields.
#pragma once

#include "../binding.h"
#include "adam.h"
#include "linear.h"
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
struct Argument<Operand> {
    static Operand from(py::handle fields) {
        Operand operand;
        read_field(fields, "data", operand.data);
        read_field(fields, "transposed", operand.transposed);
        return operand;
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
        return parameter;
    }
};

}  // namespace t2t
