#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/storage/detail/sliced/lane_products.hpp>
#include <sparloom/storage/detail/sliced/padding.hpp>
#include <sparloom/storage/storage.hpp>

namespace sparloom::detail {

/// How rows and columns are cut so that the sums of a tile and the x of a panel stay in cache.
struct tiling {
  local_index tile_rows;  ///< below 2^16
  int panel_bits;         ///< a panel has 2^panel_bits columns; at most 16
};

/// Where the values of a `sell_slices` belong.
struct sell_pattern {
  static constexpr int chunk_height = 8;

  struct slice {
    local_index first_column;
    std::uint16_t length;
    std::array<std::uint16_t, chunk_height> rows;  // within the tile
    bool consecutive = true;                       // rows, whose sums are added as vectors
  };

  struct tile_start {
    entry_index slice;
    entry_index entry;
  };

  [[nodiscard]] bool empty(entry_index tile) const {
    return tiles[tile].slice == tiles[tile + 1].slice;
  }

  local_index tile_rows;
  std::vector<tile_start> tiles{{0, 0}};
  buffer<slice> slices{};
  buffer<std::uint16_t> panel_columns{};  ///< of the values, padding included
};

/// SELL-C-σ (sliced ELLPACK) for any pattern, with chunk height C = 8 and a tile of rows as the
/// sorting window σ. Each row is cut into pieces of at most 127 entries within one panel of
/// columns, so that column indices take 16 bits. A slice has 8 pieces of like length, one to a
/// vector lane.
template <Scalar T>
class sell_slices : public sell_pattern {
 public:
  /// Takes the rows of `a` for which `wanted(row)`.
  template <class Wanted>
  sell_slices(const row_view<T>& a, tiling cut, const Wanted& wanted)
      : sell_pattern{cut.tile_rows} {
    entry_index entries = 0;
    for (local_index i = 0; i < a.rows(); ++i) entries += wanted(i) ? a.end[i] - a.begin[i] : 0;
    values_.reserve(entries + entries / 4);
    panel_columns.reserve(values_.capacity());

    std::vector<local_index> rows;
    builder building{*this, a, cut.panel_bits};
    for (entry_index first = 0; first < a.rows(); first += tile_rows) {
      rows.clear();
      for (auto i = static_cast<local_index>(first); i < a.rows() && i - first < tile_rows; ++i) {
        if (a.end[i] > a.begin[i] && wanted(i)) rows.push_back(i);
      }
      building.add_tile(static_cast<local_index>(first), rows);
      tiles.push_back({std::ssize(slices), std::ssize(values_)});
    }
  }

  /// A row's pieces come in column order, and each ends where its lane's padding begins.
  sell_slices(same_layout /*tag*/, const sell_slices& like, const row_view<T>& a)
      // NOLINTNEXTLINE(cppcoreguidelines-slicing): it takes the pattern and leaves the values
      : sell_pattern(like), values_(like.values_.size()) {
    std::vector<entry_index> next(tile_rows + 1);
    for (entry_index tile = 0, k = 0; tile + 1 < std::ssize(tiles); ++tile) {
      if (empty(tile)) continue;
      const auto begins = a.begin.subspan(tile * tile_rows);
      std::copy_n(begins.begin(), std::min<std::size_t>(tile_rows, begins.size()), next.begin());
      for (entry_index at = tiles[tile].slice; at < tiles[tile + 1].slice; ++at) {
        const entry_index end = k + entry_index{slices[at].length} * chunk_height;
        for (int lane = 0; lane < chunk_height; ++lane) {
          entry_index last = end + lane - chunk_height;
          for (; last >= k && is_padding(like.values_[last]); last -= chunk_height)
            values_[last] = padding<T>();
          entry_index from = next[slices[at].rows[lane]];
          for (entry_index e = k + lane; e <= last; e += chunk_height)
            values_[e] = unlike_padding(a.values[from++]);
          next[slices[at].rows[lane]] = from;
        }
        k = end;
      }
    }
  }

  /// `factor` times `wide`, in lower precision.
  template <Scalar Wide>
  sell_slices(const sell_slices<Wide>& wide, Wide factor)
      // NOLINTNEXTLINE(cppcoreguidelines-slicing): it takes the pattern and leaves the values
      : sell_pattern(wide), values_(narrowed_values<T>(wide.values_, factor)) {}

  /// Adds the product of one tile to `sums`, which has one spare element for the unused lanes.
  template <int Bytes>
  [[gnu::always_inline]] void accumulate(entry_index tile, const T* x, T* sums) const {
    constexpr int bytes = std::min(Bytes, 32);  // filling wider vectors only takes more shuffles
    constexpr int lanes = bytes / sizeof(T);
    const T* values = values_.data() + tiles[tile].entry;
    const std::uint16_t* columns = panel_columns.data() + tiles[tile].entry;
    for (entry_index at = tiles[tile].slice; at < tiles[tile + 1].slice; ++at) {
      const slice& s = slices[at];
      prefetch_ahead<2>(&s, 512);
      const T* const panel = x + s.first_column;
      std::array<lane_products<T, bytes>, chunk_height / lanes> lane_sums{};
      for (int step = 0; step < s.length; ++step, values += chunk_height, columns += chunk_height) {
        prefetch_ahead<2>(values, 4096);
        prefetch_ahead<2>(columns);
#pragma GCC unroll 8
        for (std::size_t v = 0; v < lane_sums.size(); ++v) {
          lane_sums[v].add(
              values + v * lanes, [&](std::size_t lane) __attribute__((always_inline)) {
                return panel + column_of(columns, v * lanes + lane);
              });
        }
      }
      if (s.consecutive) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < lane_sums.size(); ++v) {
          lane_sums[v].add_to(sums + s.rows[0] + v * lanes);
        }
        continue;
      }
#pragma GCC unroll 8
      for (int lane = 0; lane < chunk_height; ++lane) {
        sums[s.rows[lane]] += lane_sums[lane / lanes].at(lane % lanes);
      }
    }
  }

  template <class F>
  void visit(const F& f) const {
    for (entry_index tile = 0, k = 0; tile + 1 < std::ssize(tiles); ++tile) {
      const auto first = static_cast<local_index>(tile * tile_rows);
      for (entry_index at = tiles[tile].slice; at < tiles[tile + 1].slice; ++at) {
        const slice& s = slices[at];
        const entry_index end = k + entry_index{s.length} * chunk_height;
        for (int lane = 0; lane < chunk_height; ++lane) {
          for (entry_index e = k + lane; e < end && !is_padding(values_[e]); e += chunk_height) {
            f(first + s.rows[lane], s.first_column + panel_columns[e], values_[e]);
          }
        }
        k = end;
      }
    }
  }

 private:
  template <Scalar>
  friend class sell_slices;

  static constexpr int longest_piece = 127;

  /// `columns[lane]`. Loads limit the kernel, so four lanes share one.
  [[gnu::always_inline]] static std::size_t column_of(const std::uint16_t* columns,
                                                      std::size_t lane) {
    std::uint64_t four = 0;
    std::memcpy(&four, columns + lane / 4 * 4, sizeof four);
    const std::size_t place = std::endian::native == std::endian::little ? lane % 4 : 3 - lane % 4;
    return static_cast<std::uint16_t>(four >> 16 * place);
  }

  struct piece {
    entry_index begin;
    local_index panel;
    std::uint16_t row;
    std::uint16_t length;
  };

  struct builder {
    sell_slices& out;
    const row_view<T>& a;
    int panel_bits;
    std::vector<piece> pieces{};
    std::vector<piece> sorted{};
    std::vector<entry_index> next{};

    void add_tile(local_index first, const std::vector<local_index>& rows) {
      if (rows.empty()) return;
      local_index leftmost = a.cols;
      for (const local_index i : rows) leftmost = std::min(leftmost, a.column(a.begin[i]));
      const local_index panels = cut_into_pieces(first, rows, leftmost);
      if (panels > 1 || !are_even()) {
        sort_pieces(longest_piece + 1, [](const piece& p) { return longest_piece - p.length; });
      }
      if (panels > 1) sort_pieces(panels, [](const piece& p) { return p.panel; });
      for (auto p = pieces.begin(); p != pieces.end();) {
        auto end = p + std::min<std::ptrdiff_t>(chunk_height, pieces.end() - p);
        while (end[-1].panel != p->panel) --end;
        add_slice({p, end}, leftmost + (p->panel << panel_bits));
        p = end;
      }
    }

    /// Whether the pieces are consecutive rows that, left in their order, need under one entry of
    /// padding each. That costs less than scattering their sums.
    [[nodiscard]] bool are_even() const {
      const auto count = std::ssize(pieces);
      if (pieces.back().row - pieces.front().row != count - 1) return false;
      entry_index padded = 0;
      for (auto p = pieces.begin(); p != pieces.end() && padded < count;) {
        const std::span group(p, std::min<std::size_t>(chunk_height, pieces.end() - p));
        const int longest = longest_of(group);
        for (const piece& member : group) padded += longest - member.length;
        p += std::ssize(group);
      }
      return padded < count;
    }

    static std::uint16_t longest_of(std::span<const piece> group) {
      return std::ranges::max(group, {}, &piece::length).length;
    }

    /// Returns the number of panels.
    local_index cut_into_pieces(local_index first, const std::vector<local_index>& rows,
                                local_index leftmost) {
      const auto panel_of = [&](entry_index k) { return (a.column(k) - leftmost) >> panel_bits; };
      local_index panels = 0;
      pieces.clear();
      for (const local_index i : rows) {
        for (entry_index k = a.begin[i]; k < a.end[i];) {
          const local_index panel = panel_of(k);
          entry_index end = std::min(a.end[i], k + longest_piece);
          if (panel_of(end - 1) != panel) {
            for (end = k + 1; panel_of(end) == panel;) ++end;
          }
          pieces.push_back({k, panel, static_cast<std::uint16_t>(i - first),
                            static_cast<std::uint16_t>(end - k)});
          panels = std::max(panels, panel + 1);
          k = end;
        }
      }
      return panels;
    }

    /// A counting sort. It is stable, which keeps the pieces of a row in column order.
    template <class Key>
    void sort_pieces(local_index keys, const Key& key) {
      next.assign(keys + 1, 0);
      for (const piece& p : pieces) ++next[key(p) + 1];
      std::partial_sum(next.begin(), next.end(), next.begin());
      sorted.resize(pieces.size());
      for (const piece& p : pieces) sorted[next[key(p)]++] = p;
      pieces.swap(sorted);
    }

    /// Gaps repeat a column that the lane reads anyway.
    void add_slice(std::span<const piece> group, local_index first_column) {
      slice& s = out.slices.emplace_back(slice{first_column, longest_of(group), {}});
      const std::size_t at = out.values_.size();
      out.values_.resize(at + std::size_t{s.length} * chunk_height);
      out.panel_columns.resize(out.values_.size());
      const local_index origin = a.first_column + first_column;
      for (std::size_t lane = 0; lane < chunk_height; ++lane) {
        const auto spare = static_cast<std::uint16_t>(out.tile_rows);
        const piece p = lane < group.size() ? group[lane] : piece{0, 0, spare, 0};
        s.rows[lane] = p.row;
        s.consecutive &= lane < group.size() && p.row == s.rows[0] + lane;
        T* values = &out.values_[at + lane];
        std::uint16_t* columns = &out.panel_columns[at + lane];
        std::uint16_t column = 0;
        std::size_t step = 0;
        for (; step < p.length; ++step) {
          columns[step * chunk_height] = column = a.indices[p.begin + step] - origin;
          values[step * chunk_height] = unlike_padding(a.values[p.begin + step]);
        }
        for (; step < s.length; ++step) {
          columns[step * chunk_height] = column;
          values[step * chunk_height] = padding<T>();
        }
      }
    }
  };

  buffer<T> values_;
};

}  // namespace sparloom::detail
