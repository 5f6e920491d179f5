#include <fmt/format.h>

#include <memory>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"
#include "../input/tables.hpp"

namespace program {
namespace {

struct spmv_arguments {
  std::string matrix;
  maybe_text x;
  maybe_text out;
  bool transpose = false;
  bool time = false;
};

/// Collective. Reports the best of several batches, and the phases of a product in one more.
template <sl::Scalar T>
void time_products(context& run, const sl::basic_matrix<T>& a, std::span<const T> x,
                   std::span<T> y) {
  constexpr int batches = 7;
  constexpr double batch_seconds = 0.03;
  const auto seconds_each = [&](int products) {
    run.lap();
    const boost::mpi::timer clock;
    for (int k = 0; k < products; ++k) a.apply(x, y, sl::unchecked);
    return sl::max_over_ranks(run.team, clock.elapsed()) / products;
  };

  run.progress.show("timing the product");
  int products = 1;
  double best = seconds_each(products);
  while (best * products < batch_seconds / 4) best = seconds_each(products *= 2);
  products = static_cast<int>(std::ceil(batch_seconds / best));
  best = seconds_each(products);
  for (int batch = 1; batch < batches; ++batch) best = std::min(best, seconds_each(products));

  const double gflops = 1e-9 * flops_per_term<T> * a.nnz() / best;
  run.out.set("product_seconds", best);
  run.out.set("gflops", gflops);
  run.out.say("One product", fmt::format("{}, {:.2f} GFLOP/s (the best of {} batches of {})",
                                         duration(best), gflops, batches, grouped(products)));
  if (!run.options.phases) return;
  a.time_phases();
  seconds_each(products);
  const sl::phase_times all = a.phase_times();
  run.report_phases(
      {all.local / products, all.transpose / products, all.expand / products, all.fold / products});
}

template <sl::Scalar T>
exit_status multiply(context& run, matrix_source& source, const spmv_arguments& given) {
  const sl::global_index length = given.transpose ? source.rows : source.cols;
  std::vector<T> x;
  if (given.x) x = read_or_default<T>(run, given.x, length);
  auto [order, a] = compose(run, source.read<T>());
  if (given.transpose) a = a.transposed();
  if (!given.x) x = read_or_default<T>(run, {}, length);
  x = order.to_new(std::move(x), a.column_owners());
  std::vector<T> y = a.make_vector();
  run.end_stage("setup");

  a.apply(x, y);
  const double y_norm = norm(run, y);
  const std::string x_name = given.x.value_or(std::string(default_x_formula));
  run.out.set("x", x_name);
  run.out.set("transpose", given.transpose);
  run.out.set("y_norm", y_norm);
  run.out.say("Product", fmt::format("y = {} x, with {}{}", given.transpose ? "A^T" : "A",
                                     given.x ? "x from " : "", x_name));
  run.out.say("Norm of y", fmt::format("{:.10g}", y_norm));
  run.report_traffic(a.traffic());
  if (given.time || run.options.phases) time_products<T>(run, a, x, y);
  if (given.out) write_table<T>(run, *given.out, {1, order.to_user(std::move(y))});
  return exit_status::done;
}

}  // namespace

command spmv_command() {
  auto given = std::make_shared<spmv_arguments>();
  return {"spmv",
          "Multiply a sparse matrix by a vector: y = A x",
          "mpirun -n 2 sparloom spmv poisson7:100 --partitioner bba --time",
          {matrix_argument(given->matrix),
           {"--x", "FILE", &given->x, fmt::format("The vector (default: {})", default_x_formula)},
           output_argument("--out", given->out, "Where to write y"),
           {"--transpose", "", &given->transpose, "Multiply by the transpose, not conjugated"},
           {"--time", "", &given->time, "Time the product: the best of 7 batches of about 30 ms"}},
          [given](context& run) {
            matrix_source source(run, given->matrix);
            return source.is_complex || run.any_complex({given->x})
                       ? multiply<complex>(run, source, *given)
                       : multiply<double>(run, source, *given);
          }};
}

}  // namespace program
