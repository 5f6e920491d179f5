#include "matrix_source.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <sparloom/io/gallery.hpp>
#include <sparloom/io/matrix_market.hpp>

#include "composed.hpp"

namespace program {
namespace {

template <sl::Scalar T>
sl::csr_rows<T> converted(sl::csr_rows<double> a) {
  if constexpr (std::same_as<T, double>) {
    return a;
  } else {
    return {a.cols, std::move(a.offsets), std::move(a.columns), {a.values.begin(), a.values.end()}};
  }
}

}  // namespace

bool names_gallery(const context& run, const std::string& name) {
  std::error_code unknown;
  const bool exists = run.team.rank() == 0 && std::filesystem::exists(name, unknown);
  const bool like_name =
      name.find(':') != std::string::npos && name.find_first_of("/.") == std::string::npos;
  return !sl::detail::on_any_rank(run.team, exists) && (like_name || sl::is_gallery_name(name));
}

matrix_source::matrix_source(context& run, std::string name)
    : name(std::move(name)), run_(run), in_gallery_(names_gallery(run, this->name)) {
  check_composition(run);
  run.out.set("matrix", this->name);
  if (in_gallery_) {
    rows = cols = std::llround(sl::detail::checked_recipe(run.team, this->name).rows);
  } else if (run.is_pipe(this->name)) {
    made_ = read_file<double>();
    rows = sl::detail::sum_all(run.team, made_->size());
    cols = made_->cols;
  } else {
    const sl::matrix_market_header head = sl::read_matrix_market_header(run.team, this->name);
    rows = head.rows;
    cols = head.cols;
    is_complex = head.complex;
  }
}

template <sl::Scalar T>
sl::csr_rows<T> matrix_source::read_file() const {
  const auto show = [&](double fraction) {
    if (run_.progress.due()) run_.progress.show(fmt::format("reading: {:.0f}%", 100 * fraction));
  };
  return sl::read_matrix_market<T>(run_.team, name, {.progress = show});
}

template <sl::Scalar T>
sl::csr_rows<T> matrix_source::read() {
  run_.progress.show(in_gallery_ ? "generating the matrix" : "reading");
  if (in_gallery_) made_ = sl::gallery(run_.team, name);
  sl::csr_rows<T> a = made_ ? converted<T>(std::move(*made_)) : read_file<T>();
  run_.end_stage("read");

  const sl::entry_index nnz = sl::detail::sum_all(run_.team, a.offsets.back());
  run_.out.set("rows", rows);
  run_.out.set("cols", cols);
  run_.out.set("nnz", nnz);
  run_.out.set("complex", is_complex);
  run_.out.say("Matrix", fmt::format("{}: {} x {}, {}{}", name, grouped(rows), grouped(cols),
                                     counted(nnz, "nonzero"), is_complex ? ", complex" : ""));
  return a;
}

sl::dense_rows<double> matrix_source::coordinates() const {
  if (!in_gallery_) return {};
  std::vector<double> values = sl::gallery_coordinates(run_.team, name);
  return {sl::detail::on_any_rank(run_.team, !values.empty()) ? 3 : 0, std::move(values)};
}

sl::ownership matrix_source::owners_on(int ranks) const {
  const int together = in_gallery_ && sl::detail::parse_gallery_name(name).coordinates ? 3 : 1;
  std::vector<sl::global_index> starts(ranks + 1);
  for (int r = 0; r <= ranks; ++r) {
    starts[r] = together * sl::detail::split_point(rows / together, ranks, r);
  }
  return sl::ownership(std::move(starts));
}

template sl::csr_rows<double> matrix_source::read();
template sl::csr_rows<complex> matrix_source::read();

}  // namespace program
