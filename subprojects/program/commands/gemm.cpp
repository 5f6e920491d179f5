#include <fmt/format.h>

#include <memory>

#include <sparloom/comm/memory.hpp>
#include <sparloom/matrix/summa.hpp>
#include <sparloom/runtime/policies.hpp>

#include "../input/tables.hpp"
#include "../shell/startup.hpp"

namespace program {
namespace {

struct gemm_arguments {
  maybe_text a;
  maybe_text b;
  maybe_text out;
  std::optional<int> size;
  int block = 64;
  int panel = sl::gemm_options<double>{}.panel;
  maybe_text variant;
};

/// Collective. This rank's array of the matrix in the file, or without one of a random matrix.
template <sl::Scalar T>
std::vector<T> operand(const context& run, const maybe_text& path, const sl::cyclic_layout& layout,
                       int seed) {
  if (path) return sl::to_cyclic(run.team, read_table<T>(run, *path, layout.rows.size), layout);
  const int rank = run.team.rank();
  const sl::global_index rows = layout.local_rows(rank);
  std::vector<T> values(rows * layout.local_cols(rank));
  const sl::global_index cols = layout.local_cols(rank);
#pragma omp parallel for num_threads(run.team.threads())
  for (sl::global_index j = 0; j < cols; ++j) {
    const sl::global_index column = 2 * layout.global_column(rank, j) + seed;
    for (sl::global_index i = 0; i < rows; ++i) {
      values[i + j * rows] = sl::random_entry(layout.global_row(rank, i), column);
    }
  }
  return values;
}

template <sl::Scalar T>
exit_status multiply(context& run, const gemm_arguments& given, sl::global_index m,
                     sl::global_index k, sl::global_index n) {
  const sl::any_transport transport(run.options.transport);
  const std::string variant =
      given.variant.value_or(std::ranges::max(run.team.nodes()) > 0 ? "overlapped" : "basic");
  const bool overlap =
      sl::choose<bool>(variant, {{"basic", false}, {"overlapped", true}}, "variant");
  const auto one_each = sl::ownership::even(run.team.size(), run.team.size());
  const sl::process_grid grid = sl::partition::block_block{run.grid}.place(one_each, one_each).grid;
  const auto layout = [&](sl::global_index rows, sl::global_index cols) {
    return sl::cyclic_layout{{rows, given.block, grid.rows}, {cols, given.block, grid.cols}};
  };
  const double entries = 1.0 * m * k + 1.0 * k * n + 1.0 * m * n;
  if (entries * sizeof(T) > sl::team_memory(run.team)) {
    fail(fmt::format("the three matrices take {:.3g} GB, which is more than the ranks have",
                     1e-9 * entries * sizeof(T)));
  }
  const std::vector<T> a = operand<T>(run, given.a, layout(m, k), 0);
  const std::vector<T> b = operand<T>(run, given.b, layout(k, n), 1);
  run.end_stage("read");
  const sl::cyclic_layout result = layout(m, n);
  std::vector<T> c(result.local_rows(run.team.rank()) * result.local_cols(run.team.rank()));
  set_blas_threads(run.team.threads());
  run.end_stage("setup");

  run.progress.show("multiplying");
  sl::gemm(run.team, transport, {layout(m, k), a}, {layout(k, n), b}, sl::cyclic_view<T>{result, c},
           {.overlap = overlap, .panel = given.panel});
  const double gflops = 1e-9 * flops_per_term<T> * m * n * k / run.end_stage("product");
  const double c_norm = norm(run, c);
  run.out.set("rows", m);
  run.out.set("cols", n);
  run.out.set("inner", k);
  run.out.set("nnz", m * n);
  run.out.set("grid", fmt::format("{}x{}", grid.rows, grid.cols));
  run.out.set("gflops", gflops);
  run.out.set("c_norm", c_norm);
  run.out.say("Product", fmt::format("C = A B: {} x {} times {} x {}{}", grouped(m), grouped(k),
                                     grouped(k), grouped(n), given.size ? ", random" : ""));
  run.report_ranks();
  run.out.say("Method", fmt::format("{} SUMMA on a {}x{} grid, blocks of {}, {} transport", variant,
                                    grid.rows, grid.cols, given.block, run.options.transport));
  run.out.say("Norm of C", fmt::format("{:.10g}", c_norm));
  run.out.say("Rate", fmt::format("{:.2f} GFLOP/s", gflops));
  if (given.out) {
    const auto owners = sl::ownership::even(m, run.team.size());
    write_table(run, *given.out, sl::from_cyclic<T>(run.team, {result, c}, owners));
  }
  return exit_status::done;
}

exit_status run_gemm(context& run, const gemm_arguments& given) {
  if (given.size ? given.a.has_value() : !given.b) {
    fail("gemm needs either the two files A and B, or --size N");
  }
  if (given.size) return multiply<double>(run, given, *given.size, *given.size, *given.size);
  const sl::matrix_market_header a = sl::read_dense_header(run.team, *given.a);
  const sl::matrix_market_header b = sl::read_dense_header(run.team, *given.b);
  if (a.cols != b.rows) {
    fail("cannot multiply ", *given.a, ", which is ", a.rows, " x ", a.cols, ", by ", *given.b,
         ", which is ", b.rows, " x ", b.cols, ": A needs as many columns as B has rows");
  }
  return a.complex || b.complex ? multiply<complex>(run, given, a.rows, a.cols, b.cols)
                                : multiply<double>(run, given, a.rows, a.cols, b.cols);
}

}  // namespace

command gemm_command() {
  auto given = std::make_shared<gemm_arguments>();
  return {"gemm",
          "Multiply two dense matrices by SUMMA: C = A B",
          "mpirun -n 2 sparloom gemm --size 2048 --grid 1x2",
          {{"A", "", &given->a, "A Matrix Market file or a table of numbers"},
           {"B", "", &given->b, "Another"},
           {"--size", "N", &given->size, "Multiply two random N x N matrices instead"},
           output_argument("--out", given->out, "Where to write C"),
           {"--block", "N", &given->block, "The blocks of the block-cyclic layout (default: 64)"},
           {"--panel", "N", &given->panel,
            fmt::format("The width of a panel (default: {})", given->panel)},
           {"--variant", "NAME", &given->variant, "basic (default on one node) or overlapped"}},
          [given](context& run) { return run_gemm(run, *given); }};
}

}  // namespace program
