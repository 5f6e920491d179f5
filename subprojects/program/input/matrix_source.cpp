#include "matrix_source.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "composed.hpp"
#include "petsc_file.hpp"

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
  return !on_any_rank(run.team, exists) && (like_name || sl::is_gallery_name(name));
}

matrix_source::matrix_source(context& run, std::string name)
    : name(std::move(name)), run_(run), in_gallery_(names_gallery(run, this->name)) {
  check_composition(run);
  run.out.set("matrix", this->name);
  if (in_gallery_) {
    const sl::gallery_header head = sl::gallery_header_of(run.team, this->name);
    rows = cols = head.rows;
    block_size_ = head.block_size;
  } else if (run.is_pipe(this->name)) {
    made_ = read_file<double>();
    rows = sl::sum_over_ranks(run.team, made_->size());
    cols = made_->cols;
  } else {
    const auto binary = petsc_file::open(run.team, this->name);
    const sl::matrix_market_header head =
        binary ? binary->matrix_header() : sl::read_matrix_market_header(run.team, this->name);
    has_right_side = binary && binary->has_vector();
    rows = head.rows;
    cols = head.cols;
    is_complex = head.complex;
  }
}

template <sl::Scalar T>
sl::csr_rows<T> matrix_source::read_file() const {
  if (auto binary = petsc_file::open(run_.team, name)) return binary->read_matrix<T>();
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

  const sl::entry_index nnz = sl::sum_over_ranks(run_.team, a.offsets.back());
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
  return {on_any_rank(run_.team, !values.empty()) ? 3 : 0, std::move(values)};
}

sl::ownership matrix_source::owners_on(int ranks) const {
  const auto nodes = sl::ownership::even(rows / block_size_, ranks);
  std::vector<sl::global_index> starts(ranks + 1, rows);
  for (int r = 0; r < ranks; ++r) starts[r] = block_size_ * nodes.begin(r);
  return sl::ownership(std::move(starts));
}

template sl::csr_rows<double> matrix_source::read();
template sl::csr_rows<complex> matrix_source::read();

}  // namespace program
