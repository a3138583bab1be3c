// The structures that kernels take, which Python passes as tuples of their fields.
#pragma once

#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "../../runtime/decoder.h"
#include "../binding.h"
#include "adam.h"
#include "linear.h"

namespace t2t {

template <class T, class... Fields>
struct FromFields {
    using Python = std::tuple<typename Argument<Fields>::Python...>;

    static T convert(const Python& fields) {
        return std::apply([](const auto&... field) { return T{Argument<Fields>::convert(field)...}; }, fields);
    }
};

#define T2T_FIELDS(T, ...) \
    template <>            \
    struct Argument<T> : FromFields<T, __VA_ARGS__> {}

template <>
struct Argument<Ragged> : FromFields<Ragged, int64_t*, int64_t, int64_t, int64_t> {
    static Ragged convert(const Python& fields) {
        const Ragged layout = FromFields::convert(fields);
        layout.check();
        return layout;
    }
};

template <class T>
struct Argument<std::vector<T>> {
    using Python = std::vector<typename Argument<T>::Python>;

    static std::vector<T> convert(const Python& items) {
        std::vector<T> converted;
        for (const auto& item : items) converted.push_back(Argument<T>::convert(item));
        return converted;
    }
};

T2T_FIELDS(Operand, float*, bool);
T2T_FIELDS(Parameter, int64_t, float*, float*, float*, float*);
T2T_FIELDS(Packed, int64_t, int64_t, char*, float*, float*, int32_t*, float*);
T2T_FIELDS(AttentionWeights, Packed, Packed, float, float*, float*, bool);
T2T_FIELDS(DecoderWeights, float*, int64_t, Packed, Packed, AttentionWeights, Packed, Packed, float*, float*);
T2T_FIELDS(Memory, Ragged, Ragged, float*, float*, float*, float*, float*, float*);
T2T_FIELDS(Search, int64_t, int64_t, int64_t, int64_t, int64_t, bool, uint8_t*);
T2T_FIELDS(Cells, Ragged, int64_t*, int64_t*, int64_t*, bool*);
T2T_FIELDS(Request, int64_t*, int64_t*, int64_t*, int64_t*, uint8_t*);
T2T_FIELDS(Reply, float*, int64_t*, float*, float*);

}  // namespace t2t
