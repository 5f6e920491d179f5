#include <fmt/format.h>

#include <memory>

#include <sparloom/comm/memory.hpp>
#include <sparloom/spectral/svd.hpp>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"

namespace program {
namespace {

struct svd_arguments {
  std::string matrix;
  std::optional<int> count;
  maybe_text left;
  maybe_text right;
  maybe_text tolerance;
  int max_iterations = sl::svd_options{}.max_iterations;
};

template <sl::Scalar T>
exit_status decompose(context& run, matrix_source& source, const svd_arguments& given) {
  sl::svd_options options{.max_iterations = given.max_iterations};
  if (given.tolerance) options.tolerance = real_argument("--tolerance", *given.tolerance);
  const int count = *given.count;
  if (const sl::global_index most = std::min(source.rows, source.cols); count > most) {
    fail("cannot find ", count, " singular values: a ", source.rows, " x ", source.cols,
         " matrix has ", most, ", and the count must be from 1 to that");
  }
  const double vectors =
      std::min(11.0 * count, static_cast<double>(std::min(source.rows, source.cols)));
  const double bytes = vectors * static_cast<double>(source.rows + source.cols) * sizeof(T);
  if (bytes > sl::team_memory(run.team)) {
    fail(fmt::format("{} singular values take {:.3g} GB, which is more than the ranks have", count,
                     bytes / 1e9));
  }
  const auto [order, a] = compose(run, source.read<T>());
  run.end_stage("setup");

  run.progress.show("iterating");
  const sl::svd_result<T> found = sl::svd(a, count, options);
  run.end_stage("solve");
  run.out.set("status", std::string(to_string(found.status)));
  run.out.set("iterations", found.iterations);
  run.out.set("singular_values", found.values);
  run.out.set("residuals", found.residuals);
  run.out.say("Lanczos", fmt::format("{} after {}", to_string(found.status),
                                     counted(found.iterations, "iteration")));
  run.out.say("Values", fmt::format("{:<20}residual", "singular value"));
  for (int k = 0; k < count; ++k) {
    run.out.say("", fmt::format("{:<20.12g}{:.1e}", found.values[k], found.residuals[k]));
  }
  for (const maybe_text& path : {given.left, given.right}) {
    if (path) run.out.say(found.converged() ? "Written to" : "Not written", *path);
  }
  if (found.converged()) {
    std::vector<T> left;
    std::vector<T> right;
    std::vector<sl::dense_file<T>> files;
    if (given.left)
      files.push_back({*given.left, count, left = order.to_user(found.left.values, count)});
    if (given.right)
      files.push_back({*given.right, count, right = order.to_user(found.right.values, count)});
    sl::write_dense_files<T>(run.team, files);
  }
  return found.converged() ? exit_status::done : exit_status::not_reached;
}

}  // namespace

command svd_command() {
  auto given = std::make_shared<svd_arguments>();
  return {"svd",
          "Find the largest singular values and their vectors, by block Lanczos",
          "sparloom svd rmat:14 --count 5",
          {matrix_argument(given->matrix),
           {"--count", "K", &given->count, "How many (required)"},
           output_argument("--left", given->left, "Where to write the left vectors, as columns"),
           output_argument("--right", given->right, "Where to write the right ones"),
           {"--tolerance", "T", &given->tolerance,
            "For the residuals, relative to the largest value (default: 1e-10)"},
           {"--max-iterations", "N", &given->max_iterations, "Give up after about this many"}},
          [given](context& run) {
            if (!given->count) fail("svd needs the number of singular values: give --count K");
            matrix_source source(run, given->matrix);
            return source.is_complex ? decompose<complex>(run, source, *given)
                                     : decompose<double>(run, source, *given);
          }};
}

}  // namespace program
