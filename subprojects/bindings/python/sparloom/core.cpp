// sparloom._core, which the package calls with contiguous arrays of the right types. _core.pyi
// declares it.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <complex>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/api.hpp>
#include <sparloom/runtime/solver_settings.hpp>

#include "interpreter.hpp"

namespace {

namespace py = pybind11;
namespace sl = sparloom;
using python::borrowed;
using python::callback;
using python::released_call;
using words = std::vector<std::string>;

/// SciPy's SuperLU, through _splu.py.
template <sl::Scalar W>
sl::pc::lu_solve<W> splu(const sl::csr_arrays<W, sl::entry_index, sl::local_index>& b,
                         double threshold) {
  sl::pc::lu_solve<W> made;
  released_call::with_lock([&] {
    const callback factor(py::module_::import("sparloom._splu").attr("factor"));
    const py::object solve = factor(
        python::bytes_of<sl::entry_index>(b.offsets), python::bytes_of<sl::local_index>(b.columns),
        python::bytes_of<W>(b.values), !std::same_as<W, double>, threshold);
    if (solve.is_none()) return;
    made = [f = callback(solve), n = static_cast<std::size_t>(b.cols)](W* x, bool transposed) {
      f.map<W>({x, n}, {x, n}, transposed);
    };
  });
  return made;
}

/// One of SciPy's `LinearOperator`s, as _inputs.py wraps it.
template <sl::Scalar T>
struct operator_of_python {
  callback product;

  void apply(std::span<const T> x, std::span<T> y) const { product.map(x, y, false); }
  void apply_adjoint(std::span<const T> x, std::span<T> y) const { product.map(x, y, true); }

  [[nodiscard]] sl::any_operator<T> build(const sl::setup_matrix<T>& a,
                                          const sl::setup_context<T>& /*context*/) const {
    return {a.team(), a.local_rows(), *this};
  }
};

template <sl::Scalar T, std::integral Index>
sl::basic_matrix<T> matrix_with(const py::object& csr, const sl::self& team, bool borrows) {
  const borrowed<const Index> offsets(csr.attr("indptr"));
  const borrowed<const Index> columns(csr.attr("indices"));
  const borrowed<const T> values(csr.attr("data"));
  const sl::csr_arrays<T, Index, Index> rows{std::ssize(offsets.span()) - 1, offsets.span(),
                                             columns.span(), values.span()};
  std::optional<sl::basic_matrix<T>> made;
  released_call::run([&] { made = sl::ibee<T>(team, rows, {.borrows = borrows, .defers = true}); });
  return *made;
}

template <sl::Scalar T>
sl::basic_matrix<T> matrix_of(const py::object& csr, const sl::self& team, bool borrows = false) {
  return csr.attr("indices").attr("itemsize").cast<int>() == sizeof(std::int32_t)
             ? matrix_with<T, std::int32_t>(csr, team, borrows)
             : matrix_with<T, std::int64_t>(csr, team, borrows);
}

template <sl::Scalar T>
sl::setup_context<T> context_of(const py::dict& hints) {
  const auto table = [&](const char* name) -> sl::dense_rows<double> {
    if (!hints.contains(name)) return {};
    const borrowed<const double> given(hints[name]);
    return {given.columns(), given.copy()};
  };
  const auto rows = [&](const char* name) -> std::optional<sl::csr_rows<T>> {
    if (!hints.contains(name)) return {};
    const py::tuple parts = hints[name];
    sl::csr_rows<T> made{parts[0].cast<sl::global_index>()};
    made.offsets = borrowed<const sl::entry_index>(parts[1]).copy();
    made.columns = borrowed<const sl::global_index>(parts[2]).copy();
    made.values = borrowed<const T>(parts[3]).copy();
    return made;
  };
  sl::setup_context<T> context{table("coordinates"), table("near_nullspace")};
  if (hints.contains("fields")) context.fields = borrowed<const int>(hints["fields"]).copy();
  if (hints.contains("nodes"))
    context.nodes = borrowed<const sl::global_index>(hints["nodes"]).copy();
  context.gradient = rows("gradient");
  context.schur = rows("schur");
  return context;
}

py::object fields_of(const std::optional<sl::amg_report>& report) {
  using py::literals::operator""_a;
  if (!report) return py::none();
  py::list levels;
  for (const sl::amg_level& level : report->levels)
    levels.append(py::make_tuple(level.rows, level.nnz));
  return py::dict("levels"_a = levels, "operator_complexity"_a = report->operator_complexity,
                  "coarsening"_a = report->coarsening, "smoother"_a = report->smoother,
                  "block_size"_a = report->block_size, "modes"_a = report->modes,
                  "single_precision"_a = report->single_precision, "notes"_a = report->notes);
}

py::dict fields_of(const sl::solve_report& report) {
  using py::literals::operator""_a;
  py::list attempts;
  for (const sl::solve_attempt& one : report.attempts) {
    attempts.append(py::make_tuple(one.solver, one.preconditioner, one.reason, one.end,
                                   one.iterations, one.relative_residual, one.seconds));
  }
  return py::dict(
      "succeeded"_a = report.succeeded(), "status"_a = to_string(report.status),
      "iterations"_a = report.iterations, "relative_residual"_a = report.relative_residual,
      "error_estimate"_a = report.error_estimate, "solver"_a = report.solver,
      "preconditioner"_a = report.preconditioner, "reason"_a = report.reason,
      "explanation"_a = report.explanation, "advice"_a = report.advice(), "notes"_a = report.notes,
      "attempts"_a = attempts, "reuse"_a = to_string(report.reuse),
      "asymmetry"_a = report.asymmetry, "prescribed_rows"_a = report.prescribed_rows,
      "nullspace_dimension"_a = report.nullspace_dimension, "restorations"_a = report.restorations,
      "setup_seconds"_a = report.setup_seconds, "amg"_a = fields_of(report.amg));
}

/// Those of one call. They become Python's objects only when asked for.
struct reports {
  std::vector<sl::solve_report> all;
};

/// A matrix with its options, and the solver or the preconditioner that is built on first use.
template <sl::Scalar T>
class linear_system {
 public:
  linear_system(const py::object& csr, const py::dict& hints, int threads, const words& options,
                bool borrows)
      : team_(threads), lent_(borrows ? csr : py::object()) {
    sl::solver_settings settings;
    for (const std::string& option : options) settings.set(option);
    settings.amg.progress = [](auto... /*progress*/) { released_call::check_signals(); };
    if (hints.contains("components"))
      settings.amg.components = borrowed<const int>(hints["components"]).copy();
    limits_ = settings.solve;
    how_ = settings.for_scalar<T>();
    how_.progress = [](std::string_view /*name*/) { released_call::check_signals(); };
    how_.context = context_of<T>(hints);
    if (hints.contains("M")) how_.preconditioner = operator_of_python<T>{callback(hints["M"])};
    if (hints.contains("nullspace")) {
      std::vector<std::vector<T>> vectors;
      for (const py::handle v : hints["nullspace"]) vectors.push_back(borrowed<const T>(v).copy());
      limits_.nullspace = sl::nullspace<T>(team_, vectors);
    }
    A_ = matrix_of<T>(csr, team_, borrows);
  }

  /// The matrix now only makes the preconditioner for `a`: a CSR matrix, or a product.
  void set_operator(const py::object& a) {
    if (py::hasattr(a, "indptr")) {
      other_ = matrix_of<T>(a, team_);
    } else {
      other_ = {team_, A_->local_rows(), operator_of_python<T>{callback(a)}};
    }
  }

  /// The reports, and whether all have succeeded. `watch`, unless it is None, gets the residual, or
  /// the bytes of the iterate if it `sees_x`.
  std::pair<reports, bool> solve(const py::buffer& b, const py::buffer& x, const words& options,
                                 const py::object& watch, bool sees_x) {
    sl::solve_options limits = limits_;
    for (const std::string& option : options) sl::set_option(option, limits);
    std::vector<T> iterate(sees_x ? A_->local_rows() : 0);
    limits.monitor = [&, f = watch.is_none() ? std::nullopt : std::optional(callback(watch))](
                         const sl::iteration& now) {
      released_call::check_signals();
      if (!f) return;
      if (sees_x) now.solution(iterate);
      released_call::with_lock(
          [&] { sees_x ? (*f)(python::bytes_of<T>(iterate)) : (*f)(now.relative_residual); });
    };
    const borrowed<const T> in(b);
    const borrowed<T> out(x);
    reports made;
    with_solver([&](sl::solver<T>& solver) {
      if (!other_) made.all = solver.solve_columns(in.span(), out.span(), out.columns(), limits);
      for (std::size_t c = 0, n = A_->local_rows(); other_ && std::cmp_less(c, out.columns());
           ++c) {
        made.all.push_back(solver.solve(other_, in.span().subspan(c * n, n),
                                        out.span().subspan(c * n, n), limits));
      }
    });
    const bool succeeded = std::ranges::all_of(made.all, &sl::solve_report::succeeded);
    return {std::move(made), succeeded};
  }

  void update(const py::object& csr) {
    const sl::basic_matrix<T> next = matrix_of<T>(csr, team_);
    if (cycle_) {
      adjoint_ = {};
      released_call::run([&] { cycle_->update(next); });
    } else {
      with_solver([&](sl::solver<T>& solver) { solver.update(next); });
    }
    A_ = next;
  }

  void build_cycle() {
    released_call::run(
        [&] { cycle_ = sl::amg<T>::held_by(how_.preconditioner.build(*A_, how_.context)); });
    if (!cycle_) throw py::value_error("amg takes no other pc.type");
  }

  void cycle(const py::buffer& r, const py::buffer& z, bool adjoint) {
    const borrowed<const T> in(r);
    const borrowed<T> out(z);
    released_call::run([&] {
      if (adjoint && !adjoint_) adjoint_ = cycle_->adjoint();
      (adjoint ? adjoint_ : *cycle_).apply(in.span(), out.span());
    });
  }

  [[nodiscard]] py::object hierarchy() const { return fields_of(cycle_->report()); }

 private:
  /// An interrupted setup would count as a method that failed, so that solver is dropped.
  template <std::invocable<sl::solver<T>&> Work>
  void with_solver(const Work& work) {
    try {
      released_call::run([&] { work(solver_ ? *solver_ : solver_.emplace(*A_, how_)); });
    } catch (const py::error_already_set&) {
      solver_.reset();
      throw;
    }
  }

  sl::self team_;
  py::object lent_;  // the matrix whose arrays are read in place, if so
  sl::solve_options limits_;
  sl::solver_options<T> how_;
  std::optional<sl::basic_matrix<T>> A_;
  sl::any_operator<T> other_;
  std::optional<sl::solver<T>> solver_;
  std::optional<sl::amg<T>> cycle_;
  sl::any_operator<T> adjoint_;
};

template <sl::Scalar T>
void define_system(py::module_& in, const char* name) {
  using system = linear_system<T>;
  sl::pc::serial_lu<T> = splu<T>;
  py::class_<system>(in, name)
      .def(py::init<const py::object&, const py::dict&, int, const words&, bool>())
      .def("set_operator", &system::set_operator)
      .def("solve", &system::solve)
      .def("update", &system::update)
      .def("build_cycle", &system::build_cycle)
      .def("cycle", &system::cycle)
      .def("hierarchy", &system::hierarchy);
}

/// There is only one rank here, so a message need not name it.
std::string without_ranks(std::string message) {
  constexpr std::string_view place = " on rank 0";
  for (std::size_t at = 0; (at = message.find(place, at)) != std::string::npos;)
    message.erase(at, place.size());
  return message;
}

}  // namespace

PYBIND11_MODULE(_core, core) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const sl::error& fault) {
      PyErr_SetString(PyExc_ValueError, without_ranks(fault.what()).c_str());
    }
  });
  core.attr("version") = SPARLOOM_VERSION;
  py::class_<reports>(core, "Reports").def("fields", [](const reports& given) {
    py::list all;
    for (const sl::solve_report& report : given.all) all.append(fields_of(report));
    return all;
  });
  define_system<double>(core, "RealSystem");
  define_system<std::complex<double>>(core, "ComplexSystem");
}
