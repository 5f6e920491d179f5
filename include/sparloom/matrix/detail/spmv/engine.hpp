#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/comm/traffic.hpp>
#include <sparloom/core/detail/meter.hpp>
#include <sparloom/matrix/detail/assembly/diag_offd.hpp>
#include <sparloom/partition/detail/product_route.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/detail/borrowed.hpp>
#include <sparloom/storage/detail/kernels/threaded_rows.hpp>

namespace sparloom::detail {

/// The one product that every composition runs: y = fold(A_local · expand(x)), for one vector or
/// for the `width` of its format, as row-major arrays.
///
/// The local matrix is split 2 × 2, into owned and ghost rows and columns. The diagonal block needs
/// no messages, and is multiplied while they travel.
template <Scalar T>
class engine {
 public:
  /// Collective.
  engine(const network& net, local_format<T> format, const diag_offd<T>& a, const placement& where)
      : engine(net, std::move(format), a, where, routes_for(net, a, where)) {}

  /// Collective. With routes that were made for the ghosts of `a`, and perhaps its `offsets`.
  engine(network net, local_format<T> format, const diag_offd<T>& a, placement where,
         product_routes routes, buffer<entry_index> offsets = {})
      : net_(std::move(net)),
        format_(std::move(format)),
        where_(std::move(where)),
        rows_(a.rows),
        cols_(a.cols),
        offsets_(offsets.empty() ? a.offsets() : std::move(offsets)),
        nnz_(routes.nnz ? *routes.nnz : sum_all(net_.team, offsets_.back())),
        routes_(std::move(routes)),
        expand_(net_, routes_.expand, direction::expand, format_.width),
        fold_(net_, routes_.fold, direction::fold, format_.width) {
    store(a);
  }

  /// Collective. It keeps the row-distributed `a`, and multiplies it in place until the `format`
  /// pays.
  static engine keeping(const network& net, const local_format<T>& format, local_matrix<T> a,
                        const placement& where) {
    auto kept = std::make_shared<const kept_rows>(std::move(a), net.team.threads());
    local_format<T> in_place(borrowed_csr<T>{format.store}, schedule::contiguous{});
    in_place.assign = format.assign;
    engine made(net, std::move(in_place), kept->parts, where, routes_for(net, kept->parts, where),
                view_of<entry_index>(kept->a.entries.offsets));
    made.format_ = format;
    made.kept_ = std::move(kept);
    made.deferred_ = true;
    return made;
  }

  /// Collective. The layout and the routes of `other`, with `convert` of each of its stored blocks.
  template <Scalar Other, class Convert>
  engine(const engine<Other>& other, local_format<T> format, const Convert& convert)
      : engine(same_layout{}, other, std::move(format)) {
    const auto converted = [&](const auto& part) { return convert(part.rows); };
    for (const quarter q : quarters) stored_[q] = {other.stored_[q], converted};
  }

  /// Collective. The layout and the routes of `like`, with the values of `a` on the same pattern.
  engine(const engine& like, const diag_offd<T>& a) : engine(same_layout{}, like, like.format_) {
    refill_from(like, a);
  }

  /// Collective. Takes the values of `a`, which has its pattern. If it throws, nothing changes.
  void refill(const diag_offd<T>& a) { refill_from(*this, a); }

  /// Local. For one that is `keeping` its rows: many products are to come, so the format pays.
  void fill_storage() {
    if (!deferred_) return;
    store(kept_->parts);
    deferred_ = false;
  }

  /// Local. Whether every block `narrows`.
  [[nodiscard]] bool narrows() const {
    return std::ranges::all_of(stored_, &threaded_rows<T>::narrows);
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
    stored_[ghost_by_owned].multiply(x, sums, {});
    if (expand_.active()) stored_[owned_by_owned].multiply(x, y, then);
    expand_.finish_expand(time_stages_as(&phase_times::expand));
    timer.switch_to(&phase_times::local);
    stored_[ghost_by_ghost].multiply(expand_.wanted(), sums, {.u = sums});

    timer.switch_to(&phase_times::fold);
    fold_.start();
    timer.switch_to(&phase_times::local);
    if (!expand_.active()) stored_[owned_by_owned].multiply(x, y, then);
    stored_[owned_by_ghost].multiply(expand_.wanted(), y, more);
    fold_.finish_fold(
        [&](std::size_t i, T sum) { more.finish(sum, y, static_cast<entry_index>(i)); },
        time_stages_as(&phase_times::fold));
  }

  /// Local. Calls `f(part, its first local row, whether its columns are the ghosts)` for each
  /// stored block, on its thread. Each must be a `Part`. Those in owned columns come first.
  template <class Part, class F>
  void for_each_block(const F& f) {
    for (const quarter q : quarters) {
      stored_[q].template for_each_block<Part>([&](Part& part, local_index first) {
        f(part, first_row(q) + first, in_ghost_columns(q));
      });
    }
  }

  /// Local. The local matrix that this was made from.
  [[nodiscard]] local_matrix<T> to_block() const {
    local_csr<T> out{cols_.size(), offsets_, buffer<local_index>(offsets_.back()),
                     buffer<T>(offsets_.back())};
    buffer<entry_index> next = offsets_;
    for (const quarter q : quarters)
      stored_[q].copy_to(out, next.data() + first_row(q), in_ghost_columns(q) ? cols_.owned() : 0);
    return {rows_, cols_, std::move(out)};
  }

  /// Local. The same, or a view of it, which borrows from this.
  [[nodiscard]] local_matrix<T> view_of_block() const {
    if (!kept_) return to_block();
    const auto& [cols, offsets, columns, values] = kept_->a.entries;
    return {
        rows_,
        cols_,
        {cols, view_of<entry_index>(offsets), view_of<local_index>(columns), view_of<T>(values)}};
  }

  /// Collective. The transpose of `a`, which is `to_block()` with any values, on the same ranks.
  [[nodiscard]] engine make_transpose(const local_matrix<T>& a) const {
    const placement mirrored{{}, where_.grid, where_.fold, where_.expand};
    const local_matrix<T> at = transposed(a, team().threads());
    return {net_, format_, diag_offd<T>(at, team().threads()), mirrored};
  }

  /// Local. What this rank sends in a product.
  [[nodiscard]] traffic own_traffic() const {
    return traffic_of_rank(team().nodes(), team().rank(), routes_.expand, routes_.fold);
  }

  /// Local, and the same on every rank. Whether no rank has ghost rows.
  [[nodiscard]] bool is_row_distributed() const { return routes_.fold.stages.empty(); }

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
  [[nodiscard]] const product_routes& routes() const { return routes_; }
  [[nodiscard]] const route& row_route() const { return routes_.fold; }
  [[nodiscard]] const route& column_route() const { return routes_.expand; }
  [[nodiscard]] process_grid grid() const { return where_.grid; }
  [[nodiscard]] entry_index nnz() const { return nnz_; }
  [[nodiscard]] entry_index local_nnz() const { return offsets_.back(); }

 private:
  template <Scalar>
  friend class engine;

  /// Rows by columns. Those in owned columns come first.
  enum quarter { owned_by_owned, ghost_by_owned, owned_by_ghost, ghost_by_ghost };
  static constexpr std::array<quarter, 4> quarters{owned_by_owned, ghost_by_owned, owned_by_ghost,
                                                   ghost_by_ghost};

  struct kept_rows {
    kept_rows(local_matrix<T> whole, int threads) : a(std::move(whole)), parts(a, threads) {}
    local_matrix<T> a;
    diag_offd<T> parts;
  };

  /// Collective. All of `other` but its blocks.
  template <Scalar Other>
  engine(same_layout /*tag*/, const engine<Other>& other, local_format<T> format)
      : net_(other.net_),
        format_(std::move(format)),
        where_(other.where_),
        rows_(other.rows_),
        cols_(other.cols_),
        offsets_(other.offsets_),
        nnz_(other.nnz_),
        routes_(other.routes_),
        expand_(net_, routes_.expand, direction::expand, format_.width),
        fold_(net_, routes_.fold, direction::fold, format_.width) {}

  static bool in_ghost_rows(quarter q) { return q == ghost_by_owned || q == ghost_by_ghost; }
  static bool in_ghost_columns(quarter q) { return q == owned_by_ghost || q == ghost_by_ghost; }
  [[nodiscard]] local_index first_row(quarter q) const {
    return in_ghost_rows(q) ? rows_.owned() : 0;
  }

  [[nodiscard]] row_view<T> quarter_of(const diag_offd<T>& a, quarter q) const {
    const row_view<T>& half = in_ghost_columns(q) ? a.ghosts : a.owned;
    if (half.rows() == 0) return half;
    return half.subrows(first_row(q),
                        in_ghost_rows(q) ? half.rows() - rows_.owned() : rows_.owned());
  }

  void store(const diag_offd<T>& a) {
    for (const quarter q : quarters) {
      const row_view<T> part = quarter_of(a, q);
      const auto covers = in_ghost_columns(q) ? coverage::rows_with_entries : coverage::all_rows;
      if (part.rows() > 0) stored_[q] = {part, format_, team().threads(), covers};
    }
  }

  void refill_from(const engine& like, const diag_offd<T>& a) {
    std::array<threaded_rows<T>, 4> made;
    for (const quarter q : quarters) made[q] = like.stored_[q].refilled(quarter_of(a, q), format_);
    sync_errors(team());
    stored_ = std::move(made);
  }

  static product_routes routes_for(const network& net, const diag_offd<T>& a,
                                   const placement& where) {
    route expand =
        product_route<T>(net, a.cols.owners, a.cols.ghosts, where.expand, direction::expand);
    route fold = product_route<T>(net, a.rows.owners, a.rows.ghosts, where.fold, direction::fold);
    return {std::move(expand), std::move(fold)};
  }

  network net_;
  local_format<T> format_;
  placement where_;
  index_map rows_;
  index_map cols_;
  buffer<entry_index> offsets_;
  entry_index nnz_;
  product_routes routes_;
  exchange<T> expand_;
  exchange<T> fold_;
  std::shared_ptr<const kept_rows> kept_;
  std::array<threaded_rows<T>, 4> stored_;  // by quarter
  bool deferred_ = false;
  bool timing_ = false;
  phase_times times_;
};

}  // namespace sparloom::detail
