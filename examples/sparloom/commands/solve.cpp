#include <fmt/format.h>

#include <exception>
#include <memory>
#include <utility>

#include <sparloom/runtime/options.hpp>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"
#include "../input/tables.hpp"
#include "../report/diagnosis.hpp"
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
  maybe_text coordinates;
  maybe_text modes;
  maybe_text rtol;
  maybe_text max_iterations;
  maybe_text block_size;
  maybe_text sparsify;
  std::vector<std::string> settings;
  bool write_unconverged = false;
  method how;
};

/// Local.
method method_of(const solve_arguments& given) {
  method how = given.how;
  check_names(how);
  const auto set = [&](const std::string& text) {
    sl::set_option(text, how.solve, how.amg, how.limits);
  };
  if (given.rtol) set("rtol=" + *given.rtol);
  if (given.max_iterations) set("max_iterations=" + *given.max_iterations);
  if (given.block_size) set("block_size=" + *given.block_size);
  if (given.sparsify) set("sparsify=" + *given.sparsify);
  std::ranges::for_each(given.settings, set);
  const sl::amg_sparsify thinning = how.amg.sparsify;
  if (thinning != sl::amg_sparsify::none && how.preconditioner != "automatic" &&
      how.preconditioner != "amg") {
    fail("--sparsify works on AMG's levels, and the preconditioner is ", how.preconditioner);
  }
  if (how.adaptive && thinning != sl::amg_sparsify::sparse &&
      thinning != sl::amg_sparsify::hybrid) {
    fail("--adaptive needs --sparsify sparse or hybrid, which can restore what they drop");
  }
  if (given.coordinates && given.modes) fail("give --coordinates or --modes, not both");
  return how;
}

/// Collective. Reads what tells AMG about the nodes, and returns the unknowns of one if known.
std::optional<int> read_nodes(const context& run, const matrix_source& source,
                              const solve_arguments& given, sl::amg_options& amg) {
  if (given.modes) {
    amg.near_nullspace = read_table<double>(run, *given.modes, source.rows);
  } else if (given.coordinates) {
    amg.coordinates = read_table<double>(run, *given.coordinates);
  } else if (amg.block_size.value_or(3) == 3) {
    amg.coordinates = source.coordinates();
  }

  const sl::local_index dimensions = amg.coordinates.cols;
  if (dimensions == 0 && !given.coordinates) {
    const int size = amg.block_size.value_or(1);
    if (source.rows % size == 0) return amg.block_size;
    fail("the block size ", size, " does not divide the ", source.rows, " rows");
  }
  const std::string name = given.coordinates.value_or(source.name);
  if (dimensions != 2 && dimensions != 3) {
    fail(name, ": coordinates need a row for each node and 2 or 3 columns, not ", dimensions);
  }
  const auto nodes = sl::sum_over_ranks(run.team, std::ssize(amg.coordinates.values) / dimensions);
  if (nodes == 0 || source.rows % nodes != 0 || source.rows / nodes < dimensions) {
    fail(name, ": the matrix's ", source.rows, " rows do not give each of these ", nodes, " nodes ",
         dimensions, " or more unknowns");
  }
  if (!std::in_range<int>(source.rows / nodes)) fail(name, ": ", nodes, " nodes are too few");
  return static_cast<int>(source.rows / nodes);
}

template <sl::Scalar T>
exit_status solve(context& run, matrix_source& source, const solve_arguments& given, method how) {
  std::vector<T> b;
  std::vector<T> x;
  if (given.rhs) b = read_or_default<T>(run, given.rhs, source.rows);
  if (given.x0) x = read_or_default<T>(run, given.x0, source.rows);
  std::optional<int> node_size = read_nodes(run, source, given, how.amg);

  sl::csr_rows<T> rows = source.read<T>();
  if (!node_size && run.options.reorder != "none") {  // afterwards the nodes would be torn apart
    node_size = how.amg.block_size = node_size_of(run.team, rows);
  }
  const auto [order, a] = compose(run, std::move(rows), node_size.value_or(1));
  const sl::ownership& owners = a.row_owners();
  if (given.rhs) {
    b = order.to_new(std::move(b), owners);
  } else {
    b = a.make_vector();
    a.apply(order.to_new(read_or_default<T>(run, {}, source.rows), owners), b);
  }
  x = given.x0 ? order.to_new(std::move(x), owners) : a.make_vector();
  how.amg.coordinates = order.nodes_to_new(std::move(how.amg.coordinates));
  if (auto& modes = how.amg.near_nullspace; modes.cols > 0) {
    modes.values = order.to_new(std::move(modes.values), owners, modes.cols);
  }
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
  const sl::solve_result result = solve_by(std::move(how), run, a, b, x);
  std::exception_ptr unwritten;  // the report is still written, and says so
  if (given.out && (result.converged() || given.write_unconverged)) {
    const sl::dense_rows<T> solution{1, order.to_user(std::move(x))};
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
  return result.converged() ? exit_status::done : exit_status::not_reached;
}

std::string settings_help() {
  std::string help = "Keys of --set, with their defaults:\n";
  for (const auto& table :
       {sl::describe_options(sl::solve_options{}), sl::describe_options(sl::amg_options{}),
        sl::describe_options(sl::adaptive_options{})}) {
    for (const sl::option_description& o : table) {
      help +=
          fmt::format("  {:<28}{}\n{:<30}({})\n", o.key + "=" + o.value, o.meaning, "", o.accepts);
    }
  }
  return help + "\n";
}

}  // namespace

command solve_command() {
  auto given = std::make_shared<solve_arguments>();
  return {
      "solve",
      "Solve A x = b",
      "mpirun -n 2 sparloom solve A.mtx.gz --rhs b.mtx --out x.mtx",
      {matrix_argument(given->matrix),
       {"--rhs", "FILE", &given->rhs, fmt::format("b (default: A x, with {})", default_x_formula)},
       {"--x0", "FILE", &given->x0, "The first guess (default: zero)"},
       output_argument("--out", given->out, "Where to write x, if the solve converges"),
       {"--write-unconverged", "", &given->write_unconverged, "Write x even if it does not"},
       output_argument("--report", given->page, "Where to write a page of charts, in HTML"),
       {"--rtol", "R", &given->rtol, "Stop at |b - A x| <= R |b| (default: 1e-8)"},
       {"--max-iterations", "N", &given->max_iterations, "Give up after this many"},
       {"--solver", "NAME", &given->how.solver,
        "automatic (default), cg, flexible-cg, single-reduction-cg, pipelined-cg,\n"
        "gmres, bicgstab or richardson"},
       {"--preconditioner", "NAME", &given->how.preconditioner,
        "automatic (default: amg where it applies), amg, jacobi, l1-jacobi,\n"
        "chebyshev, gauss-seidel or none"},
       {"--coordinates", "FILE", &given->coordinates,
        "2 or 3 columns and a row for each node, for elasticity"},
       {"--modes", "FILE", &given->modes, "Columns that A nearly annihilates"},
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
        run.check_output("--out", given->out, {given->matrix, given->coordinates, given->modes});
        run.check_output(
            "--report", given->page,
            {given->matrix, given->rhs, given->x0, given->out, given->coordinates, given->modes});
        matrix_source source(run, given->matrix);
        if (source.rows != source.cols) {
          fail(source.name, ": solve needs a square matrix, not ", source.rows, " x ", source.cols);
        }
        return source.is_complex || run.any_complex({given->rhs, given->x0})
                   ? solve<complex>(run, source, *given, how)
                   : solve<double>(run, source, *given, how);
      },
      settings_help()};
}

}  // namespace program
