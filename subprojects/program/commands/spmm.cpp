#include <fmt/format.h>

#include <memory>

#include <sparloom/matrix/spmm.hpp>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"
#include "../input/tables.hpp"

namespace program {
namespace {

struct spmm_arguments {
  std::string matrix;
  maybe_text x;
  maybe_text out;
};

template <sl::Scalar T>
exit_status multiply(context& run, matrix_source& source, const spmm_arguments& given) {
  auto [width, x] = read_table<T>(run, *given.x, source.cols);
  if (width == 0) fail(*given.x, ": the matrix has no columns");
  const auto [order, a] = compose(run, source.read<T>());
  x = order.to_new(std::move(x), a.column_owners(), width);
  std::vector<T> y(a.local_rows() * sl::global_index{width});
  sl::spmm<T> times(a, width);
  run.end_stage("setup");

  times.apply(x, y);
  run.end_stage("product");
  const double y_norm = norm(run, y);
  run.out.set("x", *given.x);
  run.out.set("dense_cols", width);
  run.out.set("y_norm", y_norm);
  run.out.say("Product",
              fmt::format("Y = A X, with {} from {}", counted(width, "column"), *given.x));
  run.out.say("Norm of Y", fmt::format("{:.10g}", y_norm));
  if (given.out) write_table<T>(run, *given.out, {width, order.to_user(std::move(y), width)});
  return exit_status::done;
}

}  // namespace

command spmm_command() {
  auto given = std::make_shared<spmm_arguments>();
  return {"spmm",
          "Multiply a sparse matrix by a dense one: Y = A X",
          "sparloom spmm A.mtx --x X.mtx --out Y.mtx",
          {matrix_argument(given->matrix),
           {"--x", "FILE", &given->x, "The dense matrix (required)"},
           output_argument("--out", given->out, "Where to write Y")},
          [given](context& run) {
            if (!given->x) fail("spmm needs the dense matrix: give --x FILE");
            matrix_source source(run, given->matrix);
            return source.is_complex || run.any_complex({given->x})
                       ? multiply<complex>(run, source, *given)
                       : multiply<double>(run, source, *given);
          }};
}

}  // namespace program
