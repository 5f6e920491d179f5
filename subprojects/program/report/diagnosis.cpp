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
                                        std::same_as<T, complex> ? "Hermitian" : "symmetric"));
    run.out.say(
        "Diagonal",
        fmt::format("{} positive, {} negative, {} zero", grouped(d.positive_diagonals),
                    grouped(d.negative_diagonals), grouped(d.zero_diagonals + d.zero_rows)));
  }
  if (d.findings.empty()) run.out.say("Findings", "none");
  for (const std::string& finding : d.findings) run.out.explain("Finding", finding);
}

template void report_diagnosis(context&, const sl::basic_matrix<double>&);
template void report_diagnosis(context&, const sl::basic_matrix<complex>&);

}  // namespace program
