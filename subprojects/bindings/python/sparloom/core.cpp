// sparloom._core, which the package calls with contiguous arrays of the right types. _core.pyi
// declares it.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <complex>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <sparloom/api.hpp>
#include <sparloom/runtime/solver_settings.hpp>

namespace {

namespace py = pybind11;
namespace sl = sparloom;
using words = std::vector<std::string>;

/// A contiguous array, which cannot be resized while this lives.
template <class V>
class borrowed {
 public:
  explicit borrowed(const py::handle& array)
      : info_(py::reinterpret_borrow<py::buffer>(array).request(!std::is_const_v<V>)) {
    if (info_.itemsize != sizeof(V) || PyBuffer_IsContiguous(info_.view(), 'A') == 0)
      throw py::type_error("an array has the wrong type or is not contiguous");
  }

  [[nodiscard]] std::span<V> span() const {
    return {static_cast<V*>(info_.ptr), static_cast<std::size_t>(info_.size)};
  }

  [[nodiscard]] auto copy() const { return std::vector(span().begin(), span().end()); }
  [[nodiscard]] int columns() const { return static_cast<int>(info_.shape.at(1)); }

 private:
  py::buffer_info info_;
};

/// Takes the interpreter's lock back. An exiting Python ends a daemon thread here by unwinding its
/// stack, which would free Python's objects without the lock. Such a thread sleeps instead.
void take_lock(PyThreadState* thread) {
  struct sleeper {
    bool ended = true;
    ~sleeper() {
      while (ended) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.ended = false;
}

/// Lets Python's signal handlers run during a call that has released the interpreter's lock.
class interruption {
 public:
  /// Whether a handler has raised an exception. It takes the lock at most 20 times a second.
  bool pending() {
    const auto now = std::chrono::steady_clock::now();
    if (raised_ || now < next_) return raised_.has_value();
    next_ = now + std::chrono::milliseconds(50);
    take_lock(thread_);
    if (PyErr_CheckSignals() != 0) raised_.emplace();
    PyEval_SaveThread();
    return raised_.has_value();
  }

  /// A progress callback that ends a setup. It borrows this object.
  auto stopper() {
    return [this](auto... /*progress*/) {
      if (pending()) throw sl::error("interrupted");
    };
  }

  /// Runs `work` without the lock, and then throws what a handler has raised meanwhile.
  template <std::invocable Work>
  void during(const Work& work) {
    std::exception_ptr failure;
    thread_ = PyEval_SaveThread();
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    take_lock(thread_);
    if (raised_) throw *std::exchange(raised_, std::nullopt);
    if (failure) std::rethrow_exception(failure);
  }

 private:
  PyThreadState* thread_ = nullptr;
  std::chrono::steady_clock::time_point next_;
  std::optional<py::error_already_set> raised_;
};

template <sl::Scalar T, std::integral Index>
sl::basic_matrix<T> matrix_with(const py::object& csr, const sl::self& team, bool borrows) {
  const borrowed<const Index> offsets(csr.attr("indptr"));
  const borrowed<const Index> columns(csr.attr("indices"));
  const borrowed<const T> values(csr.attr("data"));
  const sl::csr_arrays<T, Index, Index> rows{std::ssize(offsets.span()) - 1, offsets.span(),
                                             columns.span(), values.span()};
  std::optional<sl::basic_matrix<T>> made;
  interruption().during([&] { made = sl::ibee<T>(team, rows, {.borrows = borrows}); });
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
  sl::setup_context<T> context{table("coordinates"), table("near_nullspace")};
  if (hints.contains("fields")) context.fields = borrowed<const int>(hints["fields"]).copy();
  return context;
}

py::dict fields_of(const sl::solve_report& report) {
  using py::literals::operator""_a;
  py::list attempts;
  for (const sl::solve_attempt& one : report.attempts) {
    attempts.append(py::make_tuple(one.solver, one.preconditioner, one.reason, one.end,
                                   one.iterations, one.relative_residual, one.seconds));
  }
  return py::dict("succeeded"_a = report.succeeded(), "status"_a = to_string(report.status),
                  "iterations"_a = report.iterations,
                  "relative_residual"_a = report.relative_residual,
                  "error_estimate"_a = report.error_estimate, "solver"_a = report.solver,
                  "preconditioner"_a = report.preconditioner, "reason"_a = report.reason,
                  "explanation"_a = report.explanation, "advice"_a = report.advice(),
                  "notes"_a = report.notes, "attempts"_a = attempts);
}

/// A matrix with its options, and the solver or the preconditioner that is built on first use.
template <sl::Scalar T>
class linear_system {
 public:
  linear_system(const py::object& csr, const py::dict& hints, int threads, const words& options,
                bool borrows)
      : team_(threads), lent_(borrows ? csr : py::object()) {
    sl::solver_settings settings;
    for (const std::string& option : options) settings.set(option);
    settings.amg.progress = signals_.stopper();
    limits_ = settings.solve;
    limits_.monitor = [this](const sl::iteration& /*now*/) { return !signals_.pending(); };
    how_ = settings.for_scalar<T>();
    how_.progress = signals_.stopper();
    how_.context = context_of<T>(hints);
    A_ = matrix_of<T>(csr, team_, borrows);
  }

  py::list solve(const py::buffer& b, const py::buffer& x, const words& options) {
    sl::solve_options limits = limits_;
    for (const std::string& option : options) sl::set_option(option, limits);
    const borrowed<const T> right_sides(b);
    const borrowed<T> solutions(x);
    std::vector<sl::solve_report> reports;
    with_solver([&](sl::solver<T>& solver) {
      reports =
          solver.solve_columns(right_sides.span(), solutions.span(), solutions.columns(), limits);
    });
    py::list all;
    for (const sl::solve_report& report : reports) all.append(fields_of(report));
    return all;
  }

  void update(const py::object& csr) {
    const sl::basic_matrix<T> next = matrix_of<T>(csr, team_);
    with_solver([&](sl::solver<T>& solver) { solver.update(next); });
    A_ = next;
  }

  void build_preconditioner() {
    signals_.during([&] { M_ = how_.preconditioner.build(*A_, how_.context); });
  }

  void precondition(const py::buffer& r, const py::buffer& z) {
    const borrowed<const T> in(r);
    const borrowed<T> out(z);
    signals_.during([&] { M_.apply(in.span(), out.span()); });
  }

  [[nodiscard]] bool hermitian() const { return M_.symmetric(); }

 private:
  /// An interrupted setup would count as a method that failed, so that solver is dropped.
  template <std::invocable<sl::solver<T>&> Work>
  void with_solver(const Work& work) {
    try {
      signals_.during([&] { work(solver_ ? *solver_ : solver_.emplace(*A_, how_)); });
    } catch (const py::error_already_set&) {
      solver_.reset();
      throw;
    }
  }

  sl::self team_;
  py::object lent_;  // the matrix whose arrays are read in place, if so
  interruption signals_;
  sl::solve_options limits_;
  sl::solver_options<T> how_;
  std::optional<sl::basic_matrix<T>> A_;
  std::optional<sl::solver<T>> solver_;
  sl::any_operator<T> M_;
};

template <sl::Scalar T>
void define_system(py::module_& in, const char* name) {
  using system = linear_system<T>;
  py::class_<system>(in, name)
      .def(py::init<const py::object&, const py::dict&, int, const words&, bool>())
      .def("solve", &system::solve)
      .def("update", &system::update)
      .def("build_preconditioner", &system::build_preconditioner)
      .def("precondition", &system::precondition)
      .def("hermitian", &system::hermitian);
}

}  // namespace

PYBIND11_MODULE(_core, core) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const sl::error& fault) {
      PyErr_SetString(PyExc_ValueError, fault.what());
    }
  });
  define_system<double>(core, "RealSystem");
  define_system<std::complex<double>>(core, "ComplexSystem");
}
