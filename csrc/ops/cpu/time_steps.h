// Tokens step by step, as nn.LSTM and a PackedSequence hold them: the rows that are running at a step are a prefix.
#pragma once

#include <stdexcept>
#include <vector>

#include "threads.h"

namespace t2t {

class TimeSteps {
  public:
    int64_t count, rows, tokens;

    // Without `batch_sizes`, every row has every step.
    TimeSteps(const int64_t* batch_sizes, int64_t count, int64_t rows, int64_t tokens, bool reverse)
        : count(count), rows(rows), tokens(tokens), reverse(reverse), starts(count + 1) {
        for (int64_t time = 0, most = rows; time < count; ++time) {
            const int64_t size = batch_sizes ? batch_sizes[time] : rows;
            if (size < 1 || size > most || (!time && size < rows))
                throw std::invalid_argument("batch_sizes must begin with the number of rows, and never grow");
            starts[time + 1] = starts[time] + (most = size);
        }
        if (starts[count] != tokens) throw std::invalid_argument("batch_sizes must add up to the number of tokens");
    }

    // Steps count in the order in which they are taken. One before the first or after the last has no rows.
    int64_t start(int64_t step) const { return starts[time(step)]; }
    int64_t running(int64_t step) const { return step < 0 || step >= count ? 0 : starts[time(step) + 1] - start(step); }
    Span running(int64_t step, Span mine) const {
        return {mine.begin, std::clamp(running(step), mine.begin, mine.end)};
    }

    // Rows with about an equal share of the tokens.
    Span share_of_rows(Worker worker) const {
        const Span wanted = worker.share(tokens);
        Span mine{0, 0};
        for (int64_t row = 0, before = 0, length = count; row < rows; ++row, before += length) {
            while (starts[length] - starts[length - 1] <= row) --length;
            mine.begin += before + length / 2 < wanted.begin;
            mine.end += before + length / 2 < wanted.end;
        }
        return mine;
    }

    // Calls body(steps, their tokens in `mine`) on runs of steps whose tokens lie together, and are about `enough`.
    template <class Body>
    void in_runs(Span mine, int64_t enough, bool backwards, Body body) const {
        for (int64_t done = 0, taken; done < count; done += taken) {
            const int64_t first = backwards ? count - 1 - done : done;
            int64_t held = running(first);
            for (taken = 1; mine.size() == rows && held < enough && done + taken < count; ++taken)
                held += running(backwards ? first - taken : first + taken);
            const Span steps = backwards ? Span{first + 1 - taken, first + 1} : Span{first, first + taken};
            const int64_t low = reverse ? steps.end - 1 : steps.begin, high = reverse ? steps.begin : steps.end - 1;
            body(steps, Span{start(low) + mine.begin, start(high) + running(high, mine).end});
        }
    }

  private:
    int64_t time(int64_t step) const { return reverse ? count - 1 - step : step; }

    bool reverse;
    std::vector<int64_t> starts;
};

}  // namespace t2t
