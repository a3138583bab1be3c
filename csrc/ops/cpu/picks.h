// For each row, a bit for each word of a screen's tail that is to be scored exactly.
#pragma once

#include <array>
#include <vector>

#include "panel.h"

namespace t2t {

class Picks {
  public:
    using Bits = std::conditional_t<(PANEL > 32), uint64_t, uint32_t>;

    Picks(int64_t panels, int64_t rows) : rows(rows), runs(ceil_div(panels, RUN) * rows) {}

    Bits& of(uint64_t panel, int64_t row) { return runs[panel / RUN * rows + row][panel % RUN]; }
    void add(int64_t row, int64_t place) { of(place / PANEL, row) |= Bits{1} << place % PANEL; }

    template <class Body>
    void for_each(int64_t row, Body body) const {
        for (size_t at = row, first = 0; at < runs.size(); at += rows, first += RUN) {
            Bits any = 0;
            for (Bits bits : runs[at]) any |= bits;
            for (int panel = 0; any && panel < RUN; ++panel)
                for (Bits left = runs[at][panel]; left; left &= left - 1)
                    body((first + panel) * PANEL + __builtin_ctzll(left));
        }
    }

  private:
    // They are written panel by panel and read row by row, and short runs of panels keep both near in memory.
    static constexpr int RUN = 8;
    int64_t rows;
    std::vector<std::array<Bits, RUN>> runs;
};

}  // namespace t2t
