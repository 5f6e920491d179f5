#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/comm/exchange.hpp>
#include <sparloom/comm/traffic.hpp>
#include <sparloom/core/meter.hpp>
#include <sparloom/matrix/assembly/diag_offd.hpp>
#include <sparloom/partition/product_route.hpp>
#include <sparloom/storage/kernels/threaded_rows.hpp>

namespace sparloom::detail {

/// The one product that every composition runs: y = fold(A_local · expand(x)).
///
/// The rank's block is kept as four quarters, by whether a row and a column are owned, so that the
/// quarters which need no messages are multiplied while the messages travel.
template <Scalar T>
class engine {
 public:
  /// Collective.
  engine(const network& net, local_format<T> format, const local_matrix<T>& a, placement where = {})
      : engine(net, std::move(format), diag_offd<T>(a, net.team.threads()), std::move(where)) {}

  /// Collective.
  engine(network net, local_format<T> format, const diag_offd<T>& a, placement where)
      : net_(std::move(net)),
        format_(std::move(format)),
        where_(std::move(where)),
        rows_(a.rows),
        cols_(a.cols),
        offsets_(a.offsets()),
        nnz_(sum_all(net_.team, offsets_.back())),
        expand_route_(
            product_route<T>(net_, cols_.owners, cols_.ghosts, where_.expand, direction::expand)),
        fold_route_(
            product_route<T>(net_, rows_.owners, rows_.ghosts, where_.fold, direction::fold)),
        expand_(net_, expand_route_, direction::expand),
        fold_(net_, fold_route_, direction::fold) {
    store(a, 0, rows_.owned(), owned_by_owned_, owned_by_ghost_);
    store(a, rows_.owned(), rows_.size(), ghost_by_owned_, ghost_by_ghost_);
  }

  /// Collective. The layout and the routes of `other`, with `convert` of each of its stored blocks.
  template <Scalar Other, class Convert>
  engine(const engine<Other>& other, local_format<T> format, const Convert& convert)
      : net_(other.net_),
        format_(std::move(format)),
        where_(other.where_),
        rows_(other.rows_),
        cols_(other.cols_),
        offsets_(other.offsets_),
        nnz_(other.nnz_),
        expand_route_(other.expand_route_),
        fold_route_(other.fold_route_),
        expand_(net_, expand_route_, direction::expand),
        fold_(net_, fold_route_, direction::fold),
        owned_by_owned_(other.owned_by_owned_, convert),
        owned_by_ghost_(other.owned_by_ghost_, convert),
        ghost_by_owned_(other.ghost_by_owned_, convert),
        ghost_by_ghost_(other.ghost_by_ghost_, convert) {}

  /// Local. Whether every block is stored as a `Part`.
  template <class Part>
  [[nodiscard]] bool holds_only() const {
    return std::ranges::all_of(
        std::array{&owned_by_owned_, &owned_by_ghost_, &ghost_by_owned_, &ghost_by_ghost_},
        [](const threaded_rows<T>* quarter) { return quarter->template holds_only<Part>(); });
  }

  /// Collective, and free of allocation. Stores `then` of A x in y.
  void multiply(const T* x, T* y, const epilogue<T>& then = {}) {
    T* sums = fold_.wanted();
    const epilogue<T> more = then.continued(y);
    scoped_timer timer(timing_ ? &times_ : nullptr, &phase_times::expand);
    const auto time_stages_as = [&timer](double phase_times::*phase) {
      return [&timer, phase](bool transposes) {
        timer.switch_to(transposes ? &phase_times::transpose : phase);
      };
    };

    expand_.start(x, time_stages_as(&phase_times::expand));
    timer.switch_to(&phase_times::local);
    ghost_by_owned_.multiply(x, sums, {});
    if (expand_.active()) owned_by_owned_.multiply(x, y, then);
    expand_.finish_expand(time_stages_as(&phase_times::expand));
    timer.switch_to(&phase_times::local);
    ghost_by_ghost_.multiply(expand_.wanted(), sums, {.u = sums});

    timer.switch_to(&phase_times::fold);
    fold_.start();
    timer.switch_to(&phase_times::local);
    if (!expand_.active()) owned_by_owned_.multiply(x, y, then);
    owned_by_ghost_.multiply(expand_.wanted(), y, more);
    fold_.finish_fold(
        [&](std::size_t i, T sum) { more.finish(sum, y, static_cast<entry_index>(i)); },
        time_stages_as(&phase_times::fold));
  }

  /// Local. The block that this was made from.
  [[nodiscard]] local_matrix<T> to_block() {
    local_csr<T> out{cols_.size(), offsets_, buffer<local_index>(offsets_.back()),
                     buffer<T>(offsets_.back())};
    buffer<entry_index> next = offsets_;
    owned_by_owned_.copy_to(out, next.data(), 0);
    owned_by_ghost_.copy_to(out, next.data(), cols_.owned());
    ghost_by_owned_.copy_to(out, next.data() + rows_.owned(), 0);
    ghost_by_ghost_.copy_to(out, next.data() + rows_.owned(), cols_.owned());
    return {rows_, cols_, std::move(out)};
  }

  /// Collective. The transposed matrix, with its entries on the same ranks.
  [[nodiscard]] engine make_transpose() { return make_transpose(to_block()); }

  /// Collective. The same for `a`, which is `to_block()` with other values.
  [[nodiscard]] engine make_transpose(const local_matrix<T>& a) const {
    const placement mirrored{{}, where_.grid, where_.fold, where_.expand};
    return {net_, format_, transposed(a, team().threads()), mirrored};
  }

  /// Collective.
  [[nodiscard]] traffic count_traffic() const {
    const traffic mine = traffic_of_rank(team().nodes(), team().rank(), expand_route_, fold_route_);
    return combined(gather_each(team(), mine));
  }

  void set_timing(bool on) {
    if (on) times_ = {};
    timing_ = on;
  }

  [[nodiscard]] const phase_times& times() const { return times_; }
  [[nodiscard]] const network& net() const { return net_; }
  [[nodiscard]] const any_team& team() const { return net_.team; }
  [[nodiscard]] const local_format<T>& format() const { return format_; }
  [[nodiscard]] const index_map& rows() const { return rows_; }
  [[nodiscard]] const index_map& cols() const { return cols_; }
  [[nodiscard]] const route& row_route() const { return fold_route_; }
  [[nodiscard]] const route& column_route() const { return expand_route_; }
  [[nodiscard]] process_grid grid() const { return where_.grid; }
  [[nodiscard]] entry_index nnz() const { return nnz_; }
  [[nodiscard]] entry_index local_nnz() const { return offsets_.back(); }

 private:
  template <Scalar>
  friend class engine;

  void store(const diag_offd<T>& a, local_index first, local_index end, threaded_rows<T>& by_owned,
             threaded_rows<T>& by_ghost) const {
    if (first == end) return;
    const int threads = team().threads();
    by_owned = {a.owned.subrows(first, end - first), format_, threads, coverage::all_rows};
    if (cols_.ghosts.empty()) return;
    by_ghost = {a.ghosts.subrows(first, end - first), format_, threads,
                coverage::rows_with_entries};
  }

  network net_;
  local_format<T> format_;
  placement where_;
  index_map rows_;
  index_map cols_;
  buffer<entry_index> offsets_;
  entry_index nnz_;
  route expand_route_;
  route fold_route_;
  exchange<T> expand_;
  exchange<T> fold_;
  threaded_rows<T> owned_by_owned_;
  threaded_rows<T> owned_by_ghost_;
  threaded_rows<T> ghost_by_owned_;
  threaded_rows<T> ghost_by_ghost_;
  bool timing_ = false;
  phase_times times_;
};

}  // namespace sparloom::detail
