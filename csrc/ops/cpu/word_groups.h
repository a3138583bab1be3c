// A screen's words in groups of like previews, so that one product bounds the previews of a whole group.
// kernels/t2t_kernels/screened_top_k/reference.py has the formulas.
#pragma once

#include <numeric>

#include "packed_layer.h"
#include "shortlist.h"
#include "threads.h"

namespace t2t {

struct WordGroups {
    static constexpr int64_t SIZE = 64;

    std::vector<int32_t> words, places;  // group after group, and where each word stands among those
    std::vector<float> centres;          // [groups, rank]
    std::vector<float> scales;           // [rank]: the units in which a group is nearly round
    std::vector<float> tops;             // each group's highest bias plus margin
    std::vector<float> radii;            // in those units
    std::vector<float> log_masses;       // of the biases alone
    std::vector<float> half_squares;     // half the mean squared distance from the centre

    WordGroups(const Dense& preview, const float* margins) : words(preview.outputs), places(preview.outputs) {
        std::iota(words.begin(), words.end(), 0);
        split(preview, margins, {0, preview.outputs});
        for (int64_t place = 0; place < preview.outputs; ++place) places[words[place]] = place;
        find_centres(preview);
        for (int64_t group = 0; group < count(); ++group) measure(preview, margins, group);
    }

    int64_t count() const { return ceil_div(words.size(), SIZE); }
    Span span(int64_t group) const { return {group * SIZE, std::min<int64_t>((group + 1) * SIZE, words.size())}; }

    // A product of the first `count` dimensions is at most the weights' radius times the state's reach (Cauchy and
    // Schwarz).
    float radius(const float* weights, int64_t count) const { return norm(weights, count, std::divides()); }
    float reach(const float* projected, int64_t count) const { return norm(projected, count, std::multiplies()); }

    // Of the state's dimensions, each weighted by the words' variance within a group. The variance of a
    // product is about this times the weights' sum of squares.
    float mean_square(const float* projected) const {
        const int64_t count = scales.size();
        Vec weighted{}, total{};
        for (int64_t k = 0; k < count; k += LANES) {
            const Vec x = load(projected + k, count - k), scale = load(&scales[k], count - k);
            const Vec variance = (scale * scale) * (scale * scale);
            weighted += variance * x * x;
            total += variance;
        }
        return sum_of(weighted) / sum_of(total);
    }

  private:
    template <class Scale>
    float norm(const float* numbers, int64_t count, Scale scale) const {
        Vec squares{};
        for (int64_t k = 0; k < count; k += LANES) {
            const Vec x = scale(load(numbers + k, count - k), load(&scales[k], count - k, 1));
            squares += x * x;
        }
        return std::sqrt(sum_of(squares));
    }

    // A k-d tree over each word's weights and its bias plus margin.
    void split(const Dense& preview, const float* margins, Span part) {
        if (part.size() <= SIZE) return;
        const int64_t rank = preview.depth, middle = part.begin + ceil_div(part.size(), SIZE) / 2 * SIZE;
        const auto top = [&](int64_t word) { return preview.bias[word] + margins[word]; };
        // Sums of differences from one of the words, which lose fewer digits than those of the values would.
        std::vector<float> sums(rank + LANES), squares(rank + LANES);
        const auto add = [&](int64_t k, Vec x, int64_t count) {
            store(&sums[k], load(&sums[k], count) + x, count);
            store(&squares[k], load(&squares[k], count) + x * x, count);
        };
        const int64_t first = words[part.begin];
        for (int64_t place = part.begin; place < part.end; ++place) {
            const float *own = preview.channel(words[place]).weights, *origin = preview.channel(first).weights;
            for (int64_t k = 0; k < rank; k += LANES)
                add(k, load(own + k, rank - k) - load(origin + k, rank - k), rank - k);
            const float height = top(words[place]) - top(first);
            sums[rank] += height;
            squares[rank] += height * height;
        }
        for (int64_t k = 0; k <= rank; ++k) squares[k] -= sums[k] * sums[k] / part.size();
        const int64_t axis = std::max_element(squares.begin(), squares.begin() + rank + 1) - squares.begin();

        std::vector<std::pair<float, int32_t>> keyed;
        for (int64_t place = part.begin; place < part.end; ++place) {
            const float key = axis < rank ? preview.channel(words[place]).weights[axis] : top(words[place]);
            keyed.emplace_back(std::isnan(key) ? INFINITE : key, words[place]);  // or they would have no order
        }
        std::nth_element(keyed.begin(), keyed.begin() + (middle - part.begin), keyed.end());
        for (int64_t place = part.begin; place < part.end; ++place) words[place] = keyed[place - part.begin].second;
        split(preview, margins, {part.begin, middle});
        split(preview, margins, {middle, part.end});
    }

    void find_centres(const Dense& preview) {
        const int64_t rank = preview.depth;
        centres.resize(count() * rank);
        scales.resize(rank);
        for (int64_t k = 0; k < rank; k += LANES) {
            Vec squares{};
            for (int64_t group = 0; group < count(); ++group) {
                const Span own = span(group);
                const auto weights = [&](int64_t at) { return load(preview.channel(words[at]).weights + k, rank - k); };
                Vec centre{};
                for (int64_t place = own.begin; place < own.end; ++place) centre += weights(place);
                centre /= float(own.size());
                store(&centres[group * rank + k], centre, rank - k);
                for (int64_t place = own.begin; place < own.end; ++place)
                    squares += (weights(place) - centre) * (weights(place) - centre);
            }
            store(&scales[k], sqrt(sqrt(squares / float(words.size()) + 1e-20f)), rank - k);
        }
    }

    void measure(const Dense& preview, const float* margins, int64_t group) {
        const int64_t rank = preview.depth;
        const Span own = span(group);
        float top = -INFINITE, farthest = 0, squares = 0, biases[SIZE];
        std::vector<float> offset(rank);  // from the centre
        for (int64_t place = own.begin; place < own.end; ++place) {
            const Channel word = preview.channel(words[place]);
            for (int64_t k = 0; k < rank; k += LANES)
                store(&offset[k], load(word.weights + k, rank - k) - load(&centres[group * rank + k], rank - k),
                      rank - k);
            squares += dot(offset.data(), offset.data(), rank);
            farthest = std::max(farthest, radius(offset.data(), rank));
            top = std::max(top, word.bias + margins[words[place]]);
            biases[place - own.begin] = word.bias;
        }
        const float peak = std::max(maximum(biases, own.size()), LOWEST);  // even if every bias is -inf
        tops.push_back(top);
        radii.push_back(farthest);
        log_masses.push_back(peak + std::log(exponentiate(biases, own.size(), peak)));
        half_squares.push_back(squares / own.size() / 2);
    }
};

}  // namespace t2t
