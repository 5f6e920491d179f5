// sparloom's SUMMA, and its sparse times dense product in both forms.

#include <memory>

#include <sparloom/matrix/grid_spmm.hpp>
#include <sparloom/matrix/summa.hpp>
#include <sparloom/mpi/p2p.hpp>

#include "libraries/sparloom_matrix.hpp"
#include "worker/dense.hpp"

namespace bench {

namespace sl = sparloom;

work dense_product(const gemm_operands& on, const json& options) {
  const sl::cyclic_layout layout{{on.n, on.block, on.grid_rows}, {on.n, on.block, on.grid_cols}};
  sl::gemm_options<double> with;
  with.overlap = options.at("overlap").get<bool>();
  with.panel = options.value("panel", with.panel);
  return [=, team = sl::mpi::team(MPI_COMM_WORLD)] {
    sl::gemm(team, sl::p2p{}, {layout, on.a}, {layout, on.b}, sl::cyclic_view<double>{layout, on.c},
             with);
  };
}

block_product make_block_product(const problem& a, int width, const json& options) {
  const auto A = sparloom_matrix(sl::mpi::team(MPI_COMM_WORLD), a, options);
  const auto calling = [](const auto& product) {
    return [product](std::span<const double> x, std::span<double> y) { product->apply(x, y); };
  };
  if (!options.contains("dense_grid")) {
    const share all{0, width, width};
    return {{a.cols, all}, {a.rows, all}, calling(std::make_shared<sl::spmm<double>>(A, width))};
  }
  const auto product = std::make_shared<sl::grid_spmm<double>>(
      A, width, sl::process_grid{options["dense_grid"].at(0), options["dense_grid"].at(1)});
  const auto tile = [width](const sl::dense_tile& t, int total) {
    return block_product::tile{{static_cast<int>(t.first_row), static_cast<int>(t.rows), total},
                               {t.first_column, t.cols, width}};
  };
  return {tile(product->input_tile(), a.cols.total), tile(product->output_tile(), a.rows.total),
          calling(product)};
}

}  // namespace bench
