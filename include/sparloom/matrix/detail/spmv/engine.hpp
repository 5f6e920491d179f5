#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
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
  engine(const network& net, local_format<T> format, const local_matrix<T>& a,
         const placement& where = {})
      : engine(net, std::move(format), diag_offd<T>(a, net.team.threads()), where) {}

  /// Collective.
  engine(const network& net, local_format<T> format, const diag_offd<T>& a, const placement& where)
      : engine(net, std::move(format), a, where, routes_for(net, a, where)) {}

  /// Collective. With routes that were made for the ghosts of `a`.
  engine(network net, local_format<T> format, const diag_offd<T>& a, placement where,
         product_routes routes)
      : net_(std::move(net)),
        format_(std::move(format)),
        where_(std::move(where)),
        rows_(a.rows),
        cols_(a.cols),
        offsets_(a.offsets()),
        nnz_(routes.nnz ? *routes.nnz : sum_all(net_.team, offsets_.back())),
        routes_(std::move(routes)),
        expand_(net_, routes_.expand, direction::expand, format_.width),
        fold_(net_, routes_.fold, direction::fold, format_.width) {
    store(a, 0, rows_.owned(), owned_by_owned_, owned_by_ghost_);
    store(a, rows_.owned(), rows_.size(), ghost_by_owned_, ghost_by_ghost_);
  }

  /// Collective. It keeps the row-distributed `a`, and multiplies it in place until the `format`
  /// pays.
  static engine keeping(const network& net, const local_format<T>& format, local_matrix<T> a,
                        const placement& where) {
    auto kept = std::make_shared<const kept_rows>(std::move(a), net.team.threads());
    local_format<T> in_place(borrowed_csr<T>{format.store}, schedule::contiguous{});
    in_place.assign = format.assign;
    engine made(net, std::move(in_place), kept->parts, where);
    made.format_ = format;
    made.kept_ = std::move(kept);
    made.deferred_ = true;
    return made;
  }

  /// Collective. The layout and the routes of `other`, with `convert` of each of its stored blocks.
  template <Scalar Other, class Convert>
  engine(const engine<Other>& other, local_format<T> format, const Convert& convert)
      : engine(same_layout{}, other, std::move(format)) {
    owned_by_owned_ = {other.owned_by_owned_, convert};
    owned_by_ghost_ = {other.owned_by_ghost_, convert};
    ghost_by_owned_ = {other.ghost_by_owned_, convert};
    ghost_by_ghost_ = {other.ghost_by_ghost_, convert};
  }

  /// Collective. The layout and the routes of `like`, with the values of `a`, which has its
  /// pattern.
  engine(const engine& like, const diag_offd<T>& a) : engine(same_layout{}, like, like.format_) {
    refill_from(like, a);
  }

  /// Collective. Takes the values of `a`, which has its pattern. If it throws, nothing changes.
  void refill(const diag_offd<T>& a) { refill_from(*this, a); }

  /// Local. For one that is `keeping` its rows: many products are to come, so the format pays.
  void fill_storage() {
    if (!deferred_) return;
    store(kept_->parts, 0, rows_.owned(), owned_by_owned_, owned_by_ghost_);
    deferred_ = false;
  }

  /// Local. Whether every block `narrows`.
  [[nodiscard]] bool narrows() const {
    return owned_by_owned_.narrows() && owned_by_ghost_.narrows() && ghost_by_owned_.narrows() &&
           ghost_by_ghost_.narrows();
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

  /// Local. Calls `f(part, its first local row, whether its columns are the ghosts)` for each
  /// stored block, on its thread. Each must be a `Part`. Those in owned columns come first.
  template <class Part, class F>
  void for_each_block(const F& f) {
    const auto visit = [&f](threaded_rows<T>& block, local_index offset, bool ghost_columns) {
      block.template for_each_block<Part>(
          [&](Part& part, local_index first) { f(part, offset + first, ghost_columns); });
    };
    visit(owned_by_owned_, 0, false);
    visit(ghost_by_owned_, rows_.owned(), false);
    visit(owned_by_ghost_, 0, true);
    visit(ghost_by_ghost_, rows_.owned(), true);
  }

  /// Local. The local matrix that this was made from.
  [[nodiscard]] local_matrix<T> to_block() const {
    local_csr<T> out{cols_.size(), offsets_, buffer<local_index>(offsets_.back()),
                     buffer<T>(offsets_.back())};
    buffer<entry_index> next = offsets_;
    owned_by_owned_.copy_to(out, next.data(), 0);
    owned_by_ghost_.copy_to(out, next.data(), cols_.owned());
    ghost_by_owned_.copy_to(out, next.data() + rows_.owned(), 0);
    ghost_by_ghost_.copy_to(out, next.data() + rows_.owned(), cols_.owned());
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

  /// Collective. The transposed matrix, with its entries on the same ranks.
  [[nodiscard]] engine make_transpose() const { return make_transpose(to_block()); }

  /// Collective. The same for `a`, which is `to_block()` with other values.
  [[nodiscard]] engine make_transpose(const local_matrix<T>& a) const {
    const placement mirrored{{}, where_.grid, where_.fold, where_.expand};
    return {net_, format_, transposed(a, team().threads()), mirrored};
  }

  /// Local. What this rank sends in a product.
  [[nodiscard]] traffic own_traffic() const {
    return traffic_of_rank(team().nodes(), team().rank(), routes_.expand, routes_.fold);
  }

  /// Collective.
  [[nodiscard]] traffic count_traffic() const { return combined(team(), own_traffic()); }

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

  void refill_from(const engine& like, const diag_offd<T>& a) {
    const auto part = [&](const threaded_rows<T>& block, const row_view<T>& rows,
                          local_index first) {
      if (rows.rows() == 0) return threaded_rows<T>();
      return block.refilled(rows.subrows(first, rows.rows() - first), format_);
    };
    std::array blocks{part(like.owned_by_owned_, a.owned, 0),
                      part(like.owned_by_ghost_, a.ghosts, 0),
                      part(like.ghost_by_owned_, a.owned, rows_.owned()),
                      part(like.ghost_by_ghost_, a.ghosts, rows_.owned())};
    sync_errors(team());
    owned_by_owned_ = std::move(blocks[0]);
    owned_by_ghost_ = std::move(blocks[1]);
    ghost_by_owned_ = std::move(blocks[2]);
    ghost_by_ghost_ = std::move(blocks[3]);
  }

  static product_routes routes_for(const network& net, const diag_offd<T>& a,
                                   const placement& where) {
    route expand =
        product_route<T>(net, a.cols.owners, a.cols.ghosts, where.expand, direction::expand);
    route fold = product_route<T>(net, a.rows.owners, a.rows.ghosts, where.fold, direction::fold);
    return {std::move(expand), std::move(fold)};
  }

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
  product_routes routes_;
  exchange<T> expand_;
  exchange<T> fold_;
  std::shared_ptr<const kept_rows> kept_;
  threaded_rows<T> owned_by_owned_;
  threaded_rows<T> owned_by_ghost_;
  threaded_rows<T> ghost_by_owned_;
  threaded_rows<T> ghost_by_ghost_;
  bool deferred_ = false;
  bool timing_ = false;
  phase_times times_;
};

}  // namespace sparloom::detail
