#pragma once

// The definitions of `pc::direct`: the choice of an ordering, and the care for memory.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/comm/check_options.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/pc/detail/direct/input.hpp>
#include <sparloom/pc/detail/direct/inverse.hpp>
#include <sparloom/pc/detail/direct/serial.hpp>
#include <sparloom/pc/direct.hpp>

namespace sparloom {
namespace detail {

/// Collective. The team's memory, less what its processes hold now.
inline double unused_memory(const any_team& team) {
  double mapped = 0;
  double resident = 0;
  kernel_file("/proc/self/statm") >> mapped >> resident;
  const double all = team_memory(team);
  return std::max(0.0, all - sum_all(team, resident * getpagesize()));
}

[[noreturn]] inline void refuse_for_memory(const char* stage, double needed, double available) {
  fail("a direct solver needs at least ", needed / 1e9, " GB to ", stage, ", and may take ",
       available / 1e9, " GB: use more nodes or an iterative method");
}

/// Local, and the same on every rank.
template <Scalar T>
bool has_distributed_solver(const any_team& team) {
  const auto serves = installed_direct_library<wide_t<T>>.serves;
  return serves != nullptr && serves(team);
}

/// A matrix between its analysis and its factorisation. All is collective.
template <Scalar T>
class analysed_matrix {
 public:
  /// `for_solve`, a Krylov method will refine the solution, and the quicker library is taken. Up to
  /// 10⁵ entries SuperLU factors as soon as MUMPS, and solves 2 to 25 times sooner.
  analysed_matrix(const setup_matrix<T>& a, symmetries kind, const pc::direct& options,
                  bool for_solve)
      : a_(a),
        kind_(kind),
        options_(options),
        for_solve_(for_solve),
        nnz_(sum_all(a.team(), 1.0 * a.local_nnz())),
        serial_(on_any_rank(a.team(), !has_distributed_solver<T>(a.team())) ||
                (for_solve && nnz_ <= 1e5 && pc::serial_lu<wide_t<T>> != nullptr)) {
    if (a.rows() == 0) return;
    // An ordering that counts on tiny pivots can cost a thousand times the flops.
    matches_ = serial_ || matrix_analysis(a).tiny_pivots();
    // Rank 0 holds the pattern, that of A + Aᵀ, and the ordering's copy of that.
    const double gathered = (matches_ ? 80 : 32) * nnz_ + 100 * static_cast<double>(a.rows());
    if (a.team().rank() == 0 && gathered > machine_memory()) {
      refuse_for_memory("order this matrix on rank 0", gathered, machine_memory());
    }
    coordinate_rows<wide_t<T>> rows = coordinates_of(a, kind.symmetric && !serial_);
    if (matches_) gather_on_rank_0(a.team(), rows);
    if (serial_) {
      factors_ = std::make_shared<serial_factorisation<wide_t<T>>>(a.team(), a.row_owners(),
                                                                   std::move(rows));
    } else {
      factors_ = installed_direct_library<wide_t<T>>.open(a.team(), std::move(rows));
    }
    cost_ = factors_->analyse(options.ordering == pc::fill_ordering::automatic
                                  ? pc::fill_ordering::minimum_degree
                                  : options.ordering);
  }

  [[nodiscard]] const direct_cost& cost() const { return cost_; }

  any_operator<T> factor() {
    if (a_.rows() == 0) return {a_.team(), 0, identity{}};
    double available = unused_memory(a_.team());
    if (serial_) available = std::min(available, min_all(a_.team(), machine_memory()));
    if (options_.gigabytes) available = std::min(available, *options_.gigabytes * 1e9);
    if (options_.ordering == pc::fill_ordering::automatic && !serial_) try_dissection(available);
    constexpr double epsilon = std::numeric_limits<real_t<T>>::epsilon();
    constexpr double roundoff = std::numeric_limits<double>::epsilon();
    const double null = std::min(1e4, static_cast<double>(a_.rows())) * roundoff;
    pivoting pivots{.threshold = matches_ ? 0.1 : 0.01,
                    .null = options_.null_pivot.value_or(null),
                    .tolerable = std::max(10 * std::sqrt(epsilon), for_solve_ ? 1e-3 : 0)};
    if (serial_) pivots.threshold = 0.001;
    std::shared_ptr<factored_inverse<T>> inverse;
    for (;;) {
      const double bytes = factor_within(available, pivots);
      inverse =
          std::make_shared<factored_inverse<T>>(a_, factors_, options_.refinement, bytes, pivots);
      // Pivots that are truly null leave no residual in a consistent system. The usual threshold
      // lets the entries of some indefinite matrices grow until no digit is left.
      const double error = inverse->backward_error;
      if (factors_->null_pivots() > 0 && error > std::sqrt(epsilon) / 10 && !options_.null_pivot &&
          pivots.null >= roundoff) {
        pivots.null = roundoff * roundoff;
      } else if (error > pivots.tolerable && pivots.threshold < 0.5) {
        pivots.threshold = 0.5;
      } else {
        break;
      }
    }
    inverse->traits.hermitian = kind_.hermitian;
    return any_operator<T>(std::move(inverse));
  }

 private:
  /// Nested dissection runs on one rank, for as long as some 10⁴ flops for each entry take. On
  /// meshes it saves half of the flops or more.
  void try_dissection(double available) {
    const bool pays = cost_.flops / a_.team().size() > 4e4 * nnz_;
    const bool may_make_it_fit = cost_.bytes > available && cost_.factor_entries > 10 * nnz_;
    if (!pays && !may_make_it_fit) return;
    const direct_cost dissected = factors_->analyse(pc::fill_ordering::nested_dissection);
    const bool far_worse = dissected.flops > 1.5 * cost_.flops;
    cost_ = far_worse ? factors_->analyse(pc::fill_ordering::minimum_degree) : dissected;
  }

  /// Delayed pivots need workspace that no analysis foresees, so it doubles until it is enough.
  /// Pages that stay untouched cost nothing, so a small matrix starts with plenty. Returns the
  /// bytes.
  double factor_within(double available, pivoting pivots) {
    double needed = cost_.bytes;
    for (double bytes = std::clamp(2e8, 1.5 * needed, 16 * needed); needed < available;
         bytes *= 2) {
      needed = std::min(bytes, available);
      if (factors_->factor(needed, pivots)) return needed;
    }
    refuse_for_memory("factor this matrix", needed, available);
  }

  setup_matrix<T> a_;
  symmetries kind_;
  pc::direct options_;
  bool for_solve_;
  double nnz_;
  bool serial_;
  bool matches_ = false;  // rows to columns, for a strong diagonal
  std::shared_ptr<factorisation<wide_t<T>>> factors_;
  direct_cost cost_;
};

/// Collective.
template <Scalar T>
void check_direct(const setup_matrix<T>& a, const pc::direct& options) {
  check_options(a.team(), options);
  if (installed_direct_library<wide_t<T>>.open == nullptr && !has_direct_solver<T>(a.team())) {
    fail(
        "a direct solver needs SuperLU or MUMPS, and this program was built without them: install "
        "libsuperlu-dev and build with the dependency sparloom-superlu, or on MPI, libmumps-dev "
        "and sparloom-mumps");
  }
  if (!has_direct_solver<T>(a.team())) {
    fail(
        "without SuperLU, a direct solver needs MPI to be running, even on one rank, and a thread "
        "that may call it: see MPI_Init_thread");
  }
  check_owners(a.row_owners(), a.column_owners(), "the rows and columns of a matrix to factor");
}

template <Scalar T>
bool has_direct_solver(const any_team& team) {
  return pc::serial_lu<wide_t<T>> != nullptr || has_distributed_solver<T>(team);
}

template <Scalar T>
direct_analysis<T> analyse_direct(const setup_matrix<T>& a, bool hermitian,
                                  const pc::direct& options) {
  return agree(a.team(), [&] {
    check_direct(a, options);
    require_same(a.team(), hermitian, "whether the matrix is Hermitian");
    const symmetries kind{hermitian, is_complex<T> ? symmetries_of(a).symmetric : hermitian};
    auto waiting =
        std::make_shared<std::optional<analysed_matrix<T>>>(std::in_place, a, kind, options, true);
    const auto factor = [waiting, team = a.team()] {
      return agree(team, [&] {
        if (!*waiting) fail("an analysis can be factored only once");
        return std::exchange(*waiting, std::nullopt)->factor();
      });
    };
    return direct_analysis<T>{(*waiting)->cost(), factor};
  });
}

}  // namespace detail

template <Scalar T>
any_operator<T> pc::direct::build(const setup_matrix<T>& a,
                                  const setup_context<T>& /*context*/) const {
  return detail::agree(a.team(), [&] {
    detail::check_direct(a, *this);
    return detail::analysed_matrix<T>(a, detail::symmetries_of(a), *this, false).factor();
  });
}

}  // namespace sparloom
