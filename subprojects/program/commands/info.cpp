#include <fmt/format.h>

#include <memory>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"
#include "../input/tables.hpp"
#include "../report/diagnosis.hpp"
#include "../report/outcome.hpp"

namespace program {
namespace {

template <sl::Scalar T>
void report_entries(context& run, const sl::csr_rows<T>& rows) {
  sl::entry_index shortest = std::numeric_limits<sl::entry_index>::max();
  sl::entry_index longest = 0;
  for (sl::local_index i = 0; i < rows.size(); ++i) {
    shortest = std::min(shortest, rows.offsets[i + 1] - rows.offsets[i]);
    longest = std::max(longest, rows.offsets[i + 1] - rows.offsets[i]);
  }
  longest = sl::max_over_ranks(run.team, longest);
  shortest = std::min(sl::min_over_ranks(run.team, shortest), longest);
  const auto zeros = sl::sum_over_ranks(run.team, std::ranges::count(rows.values, T{}));
  const double frobenius = norm(run, rows.values);

  run.out.set("shortest_row", shortest);
  run.out.set("longest_row", longest);
  run.out.set("explicit_zeros", zeros);
  run.out.set("frobenius_norm", frobenius);
  run.out.say("Entries", fmt::format("{} to {} in a row, {}", grouped(shortest), grouped(longest),
                                     counted(zeros, "explicit zero")));
  run.out.say("Norm", fmt::format("{:.10g} (Frobenius)", frobenius));
}

template <sl::Scalar T>
exit_status describe(context& run, matrix_source& source) {
  sl::csr_rows<T> rows = source.read<T>();
  report_entries(run, rows);
  const composed<T> a = compose(run, std::move(rows));
  run.end_stage("setup");
  run.report_traffic(a.matrix.traffic());
  report_diagnosis(run, a.matrix);
  if (a.matrix.row_owners() == a.matrix.column_owners())
    report_plan(run, sl::solver<T>(a.matrix).report());
  return exit_status::done;
}

}  // namespace

command info_command() {
  auto name = std::make_shared<std::string>();
  return {"info",
          "Describe a matrix, and diagnose what could trouble a solver",
          "sparloom info A.mtx",
          {matrix_argument(*name)},
          [name](context& run) {
            matrix_source source(run, *name);
            return source.is_complex ? describe<complex>(run, source)
                                     : describe<double>(run, source);
          }};
}

}  // namespace program
