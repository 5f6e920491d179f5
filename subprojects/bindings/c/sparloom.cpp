// The functions of sparloom.h.

#include <algorithm>
#include <sstream>
#include <utility>

#include <sparloom/runtime/solver_settings.hpp>

#include "handles.hpp"

namespace {

namespace sl = sparloom;
using c_api::call;

template <std::invocable Make>
int create_team(sparloom_team** place, const Make& make) {
  if (place != nullptr) *place = nullptr;
  sparloom_team made;
  const int code = c_api::guarded([&] { made = {std::make_shared<const c_api::team>(make())}; });
  return code != SPARLOOM_OK ? code
                             : c_api::create(&made, place, [&](const call&) { return made; });
}

template <sl::Scalar T, class Arrays>
sl::basic_matrix<T> compose(const sl::self& team, const Arrays& rows, bool refillable) {
  return sl::ibee<T>(team, rows, {.refillable = refillable, .defers = true});
}

#ifdef SPARLOOM_C_WITH_MPI
template <sl::Scalar T, class Arrays>
sl::basic_matrix<T> compose(const sl::mpi::team& team, const Arrays& rows, bool refillable) {
  return sl::bra<T>(team, rows, {.refillable = refillable, .defers = true});
}
#endif

template <sl::Scalar T, std::integral Index>
int create_matrix(const sparloom_team* team, int64_t rows, int64_t entries, const Index* offsets,
                  const Index* columns, const T* values, int flags, sparloom_matrix** matrix) {
  return c_api::create(team, matrix, [&](const call& now) {
    if (rows < 0 || !std::in_range<sl::local_index>(rows))
      now.refuse("rows is " + std::to_string(rows) + ", outside 0 to 2^31 - 1,");
    if ((flags & ~(SPARLOOM_ONE_BASED | SPARLOOM_REFILLABLE)) != 0) now.refuse("a flag is unknown");
    const bool refillable = (flags & SPARLOOM_REFILLABLE) != 0;
    now.require_same(flags & SPARLOOM_REFILLABLE, "SPARLOOM_REFILLABLE");
    const sl::csr_arrays<T, Index, Index> arrays{.cols = sl::sum_over_ranks(now.ranks, rows),
                                                 .offsets = now.array(offsets, rows + 1, "offsets"),
                                                 .columns = now.array(columns, entries, "columns"),
                                                 .values = now.array(values, entries, "values"),
                                                 .index_base = flags & SPARLOOM_ONE_BASED};
    const auto on = [&](const auto& ranks) { return compose<T>(ranks, arrays, refillable); };
    return sparloom_matrix{{now.owner, c_api::matrix<T>{std::visit(on, *now.owner)}}};
  });
}

template <sl::Scalar T>
int refill(const sparloom_team* team, sparloom_matrix* matrix, int64_t entries, const T* values) {
  return c_api::together(team, [&](const call& now) {
    auto& a = now.typed<c_api::matrix<T>>(matrix, "matrix");
    a.entries.refill(now.array(values, entries, "values"));
  });
}

/// Calls `change(call, matrix)` with a copy of the real or complex matrix's context, which it keeps
/// if no rank fails.
template <class Change>
int change_context(const sparloom_team* team, sparloom_matrix* matrix, const Change& change) {
  return c_api::together(team, [&](const call& now) {
    const auto on_copy = [&](auto& a) {
      auto changed = a;
      sl::collectively(now.ranks, [&] { change(now, changed); });
      a = std::move(changed);
    };
    std::visit(on_copy, now.part_of(matrix, "matrix"));
  });
}

/// Sets the sparse matrix that `pick` takes from a context.
template <class Pick>
int set_rows(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows, int64_t cols,
             int64_t entries, const int64_t* offsets, const int64_t* columns, const double* values,
             int flags, const Pick& pick) {
  return change_context(team, matrix, [&](const call& now, auto& a) {
    if (rows < 0 || rows > a.entries.local_rows()) now.refuse("rows is negative or above A's");
    if ((flags & ~SPARLOOM_ONE_BASED) != 0) now.refuse("a flag is unknown");
    auto& made = pick(a.context).emplace();
    made.cols = cols;
    made.offsets.clear();
    for (const int64_t k : now.array(offsets, rows + 1, "offsets"))
      made.offsets.push_back(k - flags);
    for (const int64_t j : now.array(columns, entries, "columns"))
      made.columns.push_back(j - flags);
    for (const double value : now.array(values, entries, "values")) made.values.emplace_back(value);
  });
}

template <std::invocable<const std::string&> Set>
void for_each_word(const char* options, const Set& set) {
  std::istringstream words(options != nullptr ? options : "");
  for (std::string word; words >> word;) set(word);
}

template <sl::Scalar T>
c_api::solver<T> solver_of(const c_api::matrix<T>& a, const sl::solver_settings& settings) {
  sl::solver_options<T> options = settings.for_scalar<T>();
  options.context = a.context;
  sl::solve_options limits = settings.solve;
  limits.nullspace = a.nullspace;
  return {sl::solver<T>(a.entries, options), limits, a.entries.local_rows()};
}

template <sl::Scalar T>
int solve(const sparloom_team* team, sparloom_solver* solver, const char* options, int64_t rows,
          int count, const T* b, T* x, sparloom_result* results) {
  return c_api::together(team, [&](const call& now) {
    auto& with = now.typed<c_api::solver<T>>(solver, "solver");
    sl::solve_options limits = with.options;
    for_each_word(options, [&](const std::string& word) { sl::set_option(word, limits); });
    now.require_size(rows, with.rows, "rows");
    const auto right_sides = now.array(b, rows * count, "b");
    const auto solutions = now.array(x, rows * count, "x");
    now.require_same(count, "the number of right-hand sides");
    const auto reports = with.method.solve_columns(right_sides, solutions, count, limits);
    for (int k = 0; k < count && results != nullptr; ++k) {
      const sl::solve_report& report = reports[k];
      results[k] = {report.succeeded() ? 1 : 0, report.iterations, report.relative_residual,
                    report.error_estimate};
    }
    const auto failed = std::ranges::find_if_not(reports, &sl::solve_report::succeeded);
    if (failed == reports.end()) return;
    const std::string advice = failed->advice();
    c_api::say(std::string(to_string(failed->status)) + ": " + failed->explanation +
               (advice.empty() ? "" : ". " + advice));
  });
}

template <class Handle>
int destroy(Handle** place) {
  return c_api::guarded([&] {
    if (place != nullptr) delete std::exchange(*place, nullptr);
  });
}

}  // namespace

extern "C" {

const char* sparloom_message() { return c_api::message.data(); }

int sparloom_team_create(int threads, sparloom_team** team) {
  return create_team(team, [&] { return sl::self(threads); });
}

#ifdef SPARLOOM_C_WITH_MPI
int sparloom_team_create_mpi(MPI_Comm comm, int threads, sparloom_team** team) {
  return create_team(team, [&] { return sl::mpi::team(comm, {.threads = threads}); });
}

int sparloom_team_create_fortran(int comm, int threads, sparloom_team** team) {
  const bool running =
      boost::mpi::environment::initialized() && !boost::mpi::environment::finalized();
  return sparloom_team_create_mpi(running ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, threads, team);
}
#else
int sparloom_team_create_fortran(int /*comm*/, int /*threads*/, sparloom_team** team) {
  return create_team(team, []() -> sl::self { throw sl::error("sparloom was built without MPI"); });
}
#endif

int sparloom_matrix_create_d32(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int32_t* offsets, const int32_t* columns, const double* values,
                               int flags, sparloom_matrix** matrix) {
  return create_matrix(team, rows, entries, offsets, columns, values, flags, matrix);
}

int sparloom_matrix_create_d64(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int64_t* offsets, const int64_t* columns, const double* values,
                               int flags, sparloom_matrix** matrix) {
  return create_matrix(team, rows, entries, offsets, columns, values, flags, matrix);
}

int sparloom_matrix_create_z32(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int32_t* offsets, const int32_t* columns,
                               const sparloom_complex* values, int flags,
                               sparloom_matrix** matrix) {
  return create_matrix(team, rows, entries, offsets, columns, values, flags, matrix);
}

int sparloom_matrix_create_z64(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int64_t* offsets, const int64_t* columns,
                               const sparloom_complex* values, int flags,
                               sparloom_matrix** matrix) {
  return create_matrix(team, rows, entries, offsets, columns, values, flags, matrix);
}

int sparloom_matrix_refill_d(const sparloom_team* team, sparloom_matrix* matrix, int64_t entries,
                             const double* values) {
  return refill(team, matrix, entries, values);
}

int sparloom_matrix_refill_z(const sparloom_team* team, sparloom_matrix* matrix, int64_t entries,
                             const sparloom_complex* values) {
  return refill(team, matrix, entries, values);
}

int sparloom_matrix_set_coordinates(const sparloom_team* team, sparloom_matrix* matrix,
                                    int64_t nodes, int dimensions, const double* coordinates) {
  return change_context(team, matrix, [&](const call& now, auto& a) {
    if (dimensions != 2 && dimensions != 3) now.refuse("dimensions is neither 2 nor 3");
    if (nodes < 0 || nodes > a.entries.rows()) now.refuse("nodes is negative or above the rows");
    const auto given = now.array(coordinates, nodes * dimensions, "coordinates");
    a.context.coordinates = {dimensions, {given.begin(), given.end()}};
  });
}

int sparloom_matrix_set_near_nullspace(const sparloom_team* team, sparloom_matrix* matrix,
                                       int64_t rows, int count, const double* vectors) {
  return change_context(team, matrix, [&](const call& now, auto& a) {
    now.require_size(rows, a.entries.local_rows(), "rows");
    const auto given = now.array(vectors, rows * count, "vectors");
    a.context.near_nullspace = {count, std::vector<double>(given.size())};
    for (std::size_t k = 0; k < given.size(); ++k)
      a.context.near_nullspace.values[k % rows * count + k / rows] = given[k];
  });
}

int sparloom_matrix_set_fields(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                               const int* fields) {
  return change_context(team, matrix, [&](const call& now, auto& a) {
    now.require_size(rows, a.entries.local_rows(), "rows");
    const auto given = now.array(fields, rows, "fields");
    a.context.fields.assign(given.begin(), given.end());
  });
}

int sparloom_matrix_set_nodes(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                              const int64_t* nodes) {
  return change_context(team, matrix, [&](const call& now, auto& a) {
    now.require_size(rows, a.entries.local_rows(), "rows");
    const auto given = now.array(nodes, rows, "nodes");
    a.context.nodes.assign(given.begin(), given.end());
  });
}

int sparloom_matrix_set_nullspace(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                                  int count, const double* vectors) {
  return change_context(team, matrix, [&]<class T>(const call& now, c_api::matrix<T>& a) {
    now.require_size(rows, a.entries.local_rows(), "rows");
    if (count < 0) now.refuse("count is negative");
    auto next = now.array(vectors, rows * count, "vectors").begin();
    std::vector<std::vector<T>> all(count);
    for (std::vector<T>& v : all) {
      v.assign(next, next + rows);
      next += rows;
    }
    a.nullspace = sl::nullspace<T>(now.ranks, all);
  });
}

int sparloom_matrix_set_gradient(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                                 int64_t cols, int64_t entries, const int64_t* offsets,
                                 const int64_t* columns, const double* values, int flags) {
  return set_rows(
      team, matrix, rows, cols, entries, offsets, columns, values, flags,
      [](auto& context) -> auto& { return context.gradient; });
}

int sparloom_matrix_set_schur(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                              int64_t cols, int64_t entries, const int64_t* offsets,
                              const int64_t* columns, const double* values, int flags) {
  return set_rows(
      team, matrix, rows, cols, entries, offsets, columns, values, flags,
      [](auto& context) -> auto& { return context.schur; });
}

int sparloom_solver_create(const sparloom_team* team, const sparloom_matrix* matrix,
                           const char* options, sparloom_solver** solver) {
  return c_api::create(team, solver, [&](const call& now) {
    sl::solver_settings settings;
    for_each_word(options, [&](const std::string& word) { settings.set(word); });
    const auto of = [&](const auto& a) {
      return sparloom_solver{{now.owner, solver_of(a, settings)}};
    };
    return std::visit(of, now.part_of(matrix, "matrix"));
  });
}

int sparloom_solve_d(const sparloom_team* team, sparloom_solver* solver, const char* options,
                     int64_t rows, int count, const double* b, double* x,
                     sparloom_result* results) {
  return solve(team, solver, options, rows, count, b, x, results);
}

int sparloom_solve_z(const sparloom_team* team, sparloom_solver* solver, const char* options,
                     int64_t rows, int count, const sparloom_complex* b, sparloom_complex* x,
                     sparloom_result* results) {
  return solve(team, solver, options, rows, count, b, x, results);
}

int sparloom_team_destroy(sparloom_team** team) { return destroy(team); }
int sparloom_matrix_destroy(sparloom_matrix** matrix) { return destroy(matrix); }
int sparloom_solver_destroy(sparloom_solver** solver) { return destroy(solver); }
}
