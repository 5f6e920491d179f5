#pragma once

// MUMPS behind `pc::direct`, with the factors, the right side and the solution distributed.
// Link dmumps and zmumps, version 5.3 or later, built for the same MPI.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/mpi/detail/mumps/instance.hpp>
#include <sparloom/mpi/detail/mumps/library.hpp>
#include <sparloom/mpi/team.hpp>
#include <sparloom/pc/direct.hpp>

namespace sparloom::detail {

/// The communicator of a team's ranks, or MPI_COMM_NULL if it has none that this thread may use.
inline MPI_Comm communicator_of(const any_team& team) {
  const auto* own = static_cast<const MPI_Comm*>(backend_of(team).native_handle());
  if (!may_call_mpi(own != nullptr)) return MPI_COMM_NULL;
  if (team.size() == 1) return MPI_COMM_SELF;
  return own != nullptr ? *own : MPI_COMM_NULL;
}

template <Scalar W>
class mumps_factorisation final : public factorisation<W> {
 public:
  using factorisation<W>::a;

  /// Collective.
  mumps_factorisation(const any_team& team, coordinate_rows<W> rows)
      : factorisation<W>(std::move(rows)),
        team_(team),
        mumps_(communicator_of(team), backend_of(team).native_handle() != nullptr, a.symmetric,
               team.threads()) {
    sync_errors(team_);
    mumps_.start();
    mumps_.icntl(20) = 10;  // the right side is distributed,
    mumps_.icntl(21) = 1;   // and the solution
    mumps_.icntl(24) = 1;   // look for null pivots,
    mumps_.icntl(13) = 1;   // which ScaLAPACK would not do in the root front
    mumps_.icntl(28) = 1;   // order on one rank, as ICNTL(7) says
    auto& id = mumps_.id();
    id.n = a.size;
    if (a.gathered) {
      mumps_.icntl(6) = 5;   // match for the greatest product of the diagonal, and scale;
      mumps_.icntl(12) = 2;  // in LDLᵀ, order the matched pairs as 2 × 2 pivots
      id.nnz = std::ssize(a.values);
      id.irn = a.rows.data();
      id.jcn = a.columns.data();
      id.a = pointer_to(a.values.data());
    } else {
      mumps_.icntl(18) = 3;  // the matrix is distributed
      id.nnz_loc = std::ssize(a.values);
      id.irn_loc = a.rows.data();
      id.jcn_loc = a.columns.data();
      id.a_loc = pointer_to(a.values.data());
    }
    id.nrhs = 1;
    id.nloc_rhs = id.lrhs_loc = static_cast<MUMPS_INT>(a.owned.size());
    id.irhs_loc = a.owned.data();
  }

  direct_cost analyse(pc::fill_ordering ordering) override {
    constexpr int amf = 2;
    constexpr int pord = 4;
    constexpr int qamd = 6;  // AMD that sets dense rows aside
    // PORD ends the process if its graph, of rows or of matched pairs, is complete.
    const bool dense = 16 * sum_all(team_, a.values.size()) >= std::int64_t{a.size} * a.size;
    mumps_.icntl(7) = qamd;
    if (ordering == pc::fill_ordering::minimum_fill) mumps_.icntl(7) = amf;
    if (ordering == pc::fill_ordering::nested_dissection && !dense) mumps_.icntl(7) = pord;
    mumps_.icntl(14) = spare_percent;
    sync_errors(team_);
    if (mumps_.run(mumps_job::analyse) == structurally_singular) {
      mumps_.icntl(6) = 0;  // there is no perfect matching
      mumps_.run(mumps_job::analyse);
    }
    mumps_.check("analyse the matrix");
    my_megabytes_ = std::max(mumps_.info(15), 1);
    if (one_bound_for_all) my_megabytes_ = max_all(team_, my_megabytes_);
    bytes_ = 1e6 * sum_all(team_, my_megabytes_);
    const double listed = mumps_.infog(20);  // in millions if negative
    const double entries = listed < 0 ? -1e6 * listed : listed;
    const double flops = mumps_.rinfog(1);  // dense fronts run at 15 an entry
    const auto nnz = static_cast<double>(sum_all(team_, a.values.size()));
    return {flops, entries, bytes_, flops / 15 + 5 * entries + 150 * nnz + 3000.0 * a.size,
            3 * entries + 400.0 * a.size};
  }

  bool factor(double bytes, pivoting pivots) override {
    // ICNTL(14) widens the buffers and the integer workspace, and ICNTL(23) bounds the whole.
    const double growth = bytes / bytes_;
    mumps_.icntl(14) = static_cast<MUMPS_INT>(std::min(spare_percent + 50 * (growth - 1), 1e6));
    mumps_.icntl(23) = static_cast<MUMPS_INT>(std::ceil(growth * my_megabytes_));
    mumps_.cntl(1) = pivots.threshold;
    mumps_.cntl(3) = pivots.null;
    sync_errors(team_);
    if (lacks_workspace(mumps_.run(mumps_job::factor))) return false;
    mumps_.check("factor the matrix");

    pivots_ = mumps_.info(23);
    x_.resize(std::max<std::size_t>(pivots_, 1));
    x_rows_.resize(x_.size());
    mumps_.id().lsol_loc = static_cast<MUMPS_INT>(x_.size());
    mumps_.id().sol_loc = pointer_to(x_.data());
    mumps_.id().isol_loc = x_rows_.data();
    sync_errors(team_);
    return true;
  }

  [[nodiscard]] int null_pivots() const override { return mumps_.infog(28); }

  std::span<const W> solve(std::span<W> b, bool transposed) override {
    mumps_.icntl(9) = transposed ? 0 : 1;
    mumps_.id().rhs_loc = pointer_to(b.data());
    mumps_.run(mumps_job::solve);
    mumps_.check("solve with the factors");
    return {x_.data(), pivots_};
  }

  [[nodiscard]] std::span<const int> solution_rows() const override {
    return {x_rows_.data(), pivots_};
  }

 private:
  /// Before version 5.5, rank 0's ICNTL(23) holds for every rank.
  static constexpr bool one_bound_for_all = std::string_view(MUMPS_VERSION).starts_with("5.3.") ||
                                            std::string_view(MUMPS_VERSION).starts_with("5.4.");
  static constexpr int spare_percent = 20;
  static constexpr int structurally_singular = -6;

  static auto* pointer_to(W* values) {
    return reinterpret_cast<std::conditional_t<is_complex<W>, ZMUMPS_COMPLEX, double>*>(values);
  }

  any_team team_;
  std::vector<W> x_;
  std::vector<int> x_rows_;
  std::size_t pivots_ = 0;
  double my_megabytes_ = 0;  // as the analysis estimates them
  double bytes_ = 0;
  mumps_instance<W> mumps_;
};

template <Scalar W>
bool mumps_library<W>::serves(const any_team& team) {
  return communicator_of(team) != MPI_COMM_NULL;
}

template <Scalar W>
std::unique_ptr<factorisation<W>> mumps_library<W>::open(const any_team& team,
                                                         coordinate_rows<W> rows) {
  return std::make_unique<mumps_factorisation<W>>(team, std::move(rows));
}

}  // namespace sparloom::detail
