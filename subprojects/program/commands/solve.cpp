#include <fmt/format.h>

#include <exception>
#include <memory>
#include <utility>

#include <sparloom/runtime/options.hpp>

#include "../input/composed.hpp"
#include "../input/hints.hpp"
#include "../input/tables.hpp"
#include "../report/solve_page.hpp"
#include "method.hpp"

namespace program {
namespace {

struct solve_arguments {
  std::string matrix;
  maybe_text rhs;
  maybe_text x0;
  maybe_text out;
  maybe_text page;
  hint_files about;
  maybe_text rtol;
  maybe_text atol;
  maybe_text max_iterations;
  maybe_text trans;
  maybe_text block_size;
  maybe_text sparsify;
  std::vector<std::string> settings;
  bool write_unconverged = false;
  bool no_direct = false;
  method how;
};

/// Local.
method method_of(const solve_arguments& given) {
  method how = given.how;
  how.direct = !given.no_direct;
  const auto set = [&](const std::string& text) { how.set(text); };
  if (given.rtol) set("rtol=" + *given.rtol);
  if (given.atol) set("atol=" + *given.atol);
  if (given.max_iterations) set("max_iterations=" + *given.max_iterations);
  if (given.trans) set("trans=" + *given.trans);
  if (given.block_size) set("block_size=" + *given.block_size);
  if (given.sparsify) set("sparsify=" + *given.sparsify);
  std::ranges::for_each(given.settings, set);
  static_cast<void>(how.for_scalar<double>());  // refuses a bad name before any file is read
  const sl::amg_sparsify thinning = how.amg.sparsify;
  if (thinning != sl::amg_sparsify::none && how.preconditioner != "automatic" &&
      how.preconditioner != "amg") {
    fail("--sparsify works on AMG's levels, and the preconditioner is ", how.preconditioner);
  }
  if (how.adaptive && thinning != sl::amg_sparsify::sparse &&
      thinning != sl::amg_sparsify::hybrid) {
    fail("--adaptive needs --sparsify sparse or hybrid, which can restore what they drop");
  }

  return how;
}

/// Collective. The unknowns of a node, as AMG would detect them in these rows of a square matrix.
template <sl::Scalar T>
int node_size_of(const context& run, const sl::csr_rows<T>& rows) {
  return sl::detect_block_size(sl::setup_matrix<T>(sl::bra<T, sl::csr>(run.team, rows)));
}

template <sl::Scalar T>
exit_status solve(context& run, matrix_source& source, const solve_arguments& given, method how) {
  sl::dense_rows<T> b{1};
  sl::dense_rows<T> x;
  if (given.rhs) b = read_table<T>(run, *given.rhs, source.rows);
  if (b.cols == 0) fail(*given.rhs, ": the right side has no columns");
  if (given.x0) x = read_table<T>(run, *given.x0, source.rows);
  if (given.x0 && x.cols != b.cols)
    fail(*given.x0, ": the first guess has ", counted(x.cols, "column"),
         ", but the right side has ", b.cols);
  hints<T> known(run, source, given.about, how.amg.block_size);
  std::optional<int> node_size = known.node_size();

  sl::csr_rows<T> rows = source.read<T>();
  if (!node_size && run.options.reorder != "none" && !given.about.fields && !given.about.nodes &&
      !given.about.gradient) {
    node_size = how.amg.block_size =
        node_size_of(run, rows);  // afterwards the nodes would be torn apart
  }
  const auto [order, a] = compose(run, std::move(rows), node_size.value_or(1), purpose::solve);
  const sl::ownership& owners = a.row_owners();
  if (given.rhs) {
    b.values = order.to_new(std::move(b.values), owners, b.cols);
  } else {
    b.values = a.make_vector();
    const std::vector<T> exact = order.to_new(read_or_default<T>(run, {}, source.rows), owners);
    if (how.solve.trans == sl::transposition::transpose) {
      a.apply_transpose(exact, b.values);
    } else {
      (how.solve.trans == sl::transposition::adjoint ? a.adjoint() : a).apply(exact, b.values);
    }
  }
  x = {b.cols, given.x0 ? order.to_new(std::move(x.values), owners, b.cols)
                        : std::vector<T>(b.values.size())};
  const std::string rhs = given.rhs.value_or(fmt::format("A x, with {}", default_x_formula));
  run.out.set("rhs", rhs);
  run.out.say("Right side", (given.rhs ? "b from " : "b = ") + rhs);

  std::vector<html::residual_at> history;
  if (given.page) {
    how.solve.monitor = [&](const sl::iteration& now) {
      history.push_back({now.number, now.relative_residual});
    };
  }
  const double rtol = how.solve.rtol;
  const bool solved =
      solve_by(std::move(how), run, a, std::move(known).renumbered(order, owners), b, x);
  std::exception_ptr unwritten;  // the report is still written, and says so
  if (given.out && (solved || given.write_unconverged)) {
    const sl::dense_rows<T> solution{x.cols, order.to_user(std::move(x.values), x.cols)};
    try {
      write_table(run, *given.out, solution);
    } catch (const sl::error& cause) {
      unwritten = std::current_exception();
      run.out.say("Not written", cause.what());
    }
  } else if (given.out) {
    run.out.say("Not written", *given.out + "; --write-unconverged writes the last iterate");
  }
  if (!given.x0 && !history.empty()) history.insert(history.begin(), {0, 1});
  if (given.page) write_solve_page(run, *given.page, a, history, rtol);
  if (unwritten) std::rethrow_exception(unwritten);
  return solved ? exit_status::done : exit_status::not_reached;
}

std::string settings_help() {
  std::string help = "Keys of --set, with their defaults:\n";
  for (const sl::option_description& o : sl::solver_settings::describe()) {
    help +=
        fmt::format("  {:<28}{}\n{:<30}({})\n", o.key + "=" + o.value, o.meaning, "", o.accepts);
  }
  return help +
         "  pc.KEY=VALUE                the options of the preconditioner that is named, nested, "
         "as in\n                              pc.coarse.type=direct\n\n";
}

}  // namespace

command solve_command() {
  auto given = std::make_shared<solve_arguments>();
  return {
      "solve",
      "Solve A x = b",
      "mpirun -n 2 sparloom solve A.mtx.gz --rhs b.mtx --out x.mtx",
      {matrix_argument(given->matrix),
       {"--rhs", "FILE", &given->rhs,
        fmt::format("b, or several as columns (default: the vector in a PETSc file of the\nmatrix, "
                    "or else A x, with {})",
                    default_x_formula)},
       {"--x0", "FILE", &given->x0, "The first guess (default: zero)"},
       output_argument("--out", given->out, "Where to write x, if the solve converges", "--x0"),
       {"--write-unconverged", "", &given->write_unconverged, "Write x even if it does not"},
       output_argument("--report", given->page, "Where to write a page of charts, in HTML"),
       {"--rtol", "R", &given->rtol, "Stop at |b - A x| <= R |b| (default: 1e-8)"},
       {"--atol", "A", &given->atol, "Also stop at |b - A x| <= A"},
       {"--max-iterations", "N", &given->max_iterations, "Give up after this many"},
       {"--trans", "T|H", &given->trans, "Solve with the transpose or the adjoint of A"},
       {"--solver", "NAME", &given->how.solver,
        "automatic (default), cg, flexible-cg, single-reduction-cg, pipelined-cg,\n"
        "minres, gmres, bicgstab or richardson"},
       {"--preconditioner", "NAME", &given->how.preconditioner,
        "automatic (default), amg, ilu, direct, field-split, cpr, ams, jacobi,\n"
        "l1-jacobi, chebyshev, gauss-seidel or none"},
       {"--no-direct", "", &given->no_direct,
        "The automatic choice never factors the whole matrix exactly"},
       {"--coordinates", "FILE", &given->about.coordinates,
        "2 or 3 columns and a row for each node, for elasticity"},
       {"--modes", "FILE", &given->about.modes, "Columns that A nearly annihilates"},
       {"--fields", "FILE", &given->about.fields, "For each row, its field or component, from 0"},
       {"--nodes", "FILE", &given->about.nodes,
        "For each row, its node: a row of --coordinates, from 0"},
       {"--gradient", "FILE", &given->about.gradient,
        "The discrete gradient, edges by vertices; --coordinates are then\nthe vertices'"},
       {"--block-size", "N", &given->block_size, "The unknowns of a node (default: detected)"},
       {"--sparsify", "NAME", &given->sparsify,
        "none (default), non-galerkin, sparse or hybrid: drop small entries of\n"
        "AMG's coarse levels, to send fewer messages"},
       {"--adaptive", "", &given->how.adaptive,
        "Restore dropped entries while convergence is slow"},
       {"--nullspace", "NAME", &given->how.nullspace,
        "automatic (default: a constant for each floating component) or none"},
       {"--set", "KEY=VALUE", &given->settings, "Set any option listed below; may be repeated"}},
      [given](context& run) {
        const method how = method_of(*given);
        matrix_source source(run, given->matrix);
        if (source.rows != source.cols) {
          fail(source.name, ": solve needs a square matrix, not ", source.rows, " x ", source.cols);
        }
        if (!given->rhs && source.has_right_side) given->rhs = source.name;
        return source.is_complex || run.any_complex({given->rhs, given->x0})
                   ? solve<complex>(run, source, *given, how)
                   : solve<double>(run, source, *given, how);
      },
      settings_help()};
}

}  // namespace program
