#include "diagnosis.hpp"

#include <fmt/format.h>

#include <sparloom/graph/diagnose.hpp>

namespace program {

template <sl::Scalar T>
void report_diagnosis(context& run, const sl::basic_matrix<T>& a) {
  run.progress.show("diagnosing");
  const sl::diagnosis d = sl::diagnose(a);
  run.out.set("diagnosis/square", d.square);
  run.out.set("diagnosis/imbalance", d.imbalance);
  run.out.set("diagnosis/findings", d.findings);
  if (d.square) {
    run.out.set("diagnosis/hermitian", d.hermitian);
    run.out.set("diagnosis/asymmetry", d.asymmetry);
    run.out.set("diagnosis/positive_diagonals", d.positive_diagonals);
    run.out.set("diagnosis/negative_diagonals", d.negative_diagonals);
    run.out.set("diagnosis/zero_diagonals", d.zero_diagonals);
    run.out.set("diagnosis/zero_rows", d.zero_rows);
    run.out.set("diagnosis/floating_components", d.floating_components);
    run.out.set("diagnosis/scale_ratio", d.scale_ratio);
    run.out.set("diagnosis/ghosts_per_row", d.ghosts_per_row);
    run.out.say("Symmetry", fmt::format("{}{}", d.hermitian ? "" : "not ",
                                        sl::detail::is_complex<T> ? "Hermitian" : "symmetric"));
    run.out.say(
        "Diagonal",
        fmt::format("{} positive, {} negative, {} zero", grouped(d.positive_diagonals),
                    grouped(d.negative_diagonals), grouped(d.zero_diagonals + d.zero_rows)));
  }
  if (d.findings.empty()) run.out.say("Findings", "none");
  for (const std::string& finding : d.findings) run.out.explain("Finding", finding);
}

template <sl::Scalar T>
bool has_zero_diagonal(const sl::basic_matrix<T>& a) {
  return sl::diagnose(a).zero_diagonals > 0;
}

template <sl::Scalar T>
sl::any_nullspace nullspace_of(const sl::basic_matrix<T>& a) {
  return sl::find_nullspace(a);
}

template <sl::Scalar T>
int node_size_of(const sl::mpi::team& team, const sl::csr_rows<T>& rows) {
  return sl::detect_block_size(sl::setup_matrix<T>(sl::bra<T, sl::csr>(team, rows)));
}

template void report_diagnosis(context&, const sl::basic_matrix<double>&);
template void report_diagnosis(context&, const sl::basic_matrix<complex>&);
template bool has_zero_diagonal(const sl::basic_matrix<double>&);
template bool has_zero_diagonal(const sl::basic_matrix<complex>&);
template sl::any_nullspace nullspace_of(const sl::basic_matrix<double>&);
template sl::any_nullspace nullspace_of(const sl::basic_matrix<complex>&);
template int node_size_of(const sl::mpi::team&, const sl::csr_rows<double>&);
template int node_size_of(const sl::mpi::team&, const sl::csr_rows<complex>&);

}  // namespace program
