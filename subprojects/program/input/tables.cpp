#include "tables.hpp"

#include "petsc_file.hpp"

namespace program {

template <sl::Scalar T>
std::vector<T> read_or_default(const context& run, const maybe_text& path,
                               sl::global_index length) {
  const auto owners = sl::ownership::even(length, run.team.size());
  if (auto binary = path ? petsc_file::open(run.team, *path) : std::nullopt)
    return binary->read_vector<T>(length);
  if (path) return sl::read_vector<T>(run.team, *path, owners);
  std::vector<T> x(owners.count(run.team.rank()));
  for (sl::global_index i = owners.begin(run.team.rank()); T & entry : x) {
    entry = 1 + static_cast<double>(i++ % 7) / 8;
  }
  return x;
}

template <sl::Scalar T>
sl::dense_rows<T> read_table(const context& run, const std::string& path,
                             std::optional<sl::global_index> rows) {
  if (auto binary = petsc_file::open(run.team, path))
    return {1, binary->read_vector<T>(rows.value_or(binary->vector_header().rows))};
  if (!rows) rows = sl::read_dense_header(run.team, path).rows;
  return sl::read_dense<T>(run.team, path, sl::ownership::even(*rows, run.team.size()));
}

template <sl::Scalar T>
void write_table(context& run, const std::string& path, const sl::dense_rows<T>& table) {
  run.progress.show("writing");
  run.lap();
  sl::write_dense(run.team, path, table);
  run.end_stage("write");
  run.out.set("out", path);
  run.out.say("Written to", path);
}

template <sl::Scalar T>
double norm(const context& run, const std::vector<T>& values) {
  double largest = std::numeric_limits<double>::min();
  for (const T v : values)
    largest = std::max({largest, std::abs(std::real(v)), std::abs(std::imag(v))});
  const double unit = std::ldexp(1.0, std::ilogb(sl::max_over_ranks(run.team, largest)));
  double squares = 0;
  for (const T v : values) squares += std::norm(v / unit);
  return unit * std::sqrt(sl::sum_over_ranks(run.team, squares));
}

template std::vector<double> read_or_default(const context&, const maybe_text&, sl::global_index);
template std::vector<complex> read_or_default(const context&, const maybe_text&, sl::global_index);
template sl::dense_rows<double> read_table(const context&, const std::string&,
                                           std::optional<sl::global_index>);
template sl::dense_rows<complex> read_table(const context&, const std::string&,
                                            std::optional<sl::global_index>);
template void write_table(context&, const std::string&, const sl::dense_rows<double>&);
template void write_table(context&, const std::string&, const sl::dense_rows<complex>&);
template double norm(const context&, const std::vector<double>&);
template double norm(const context&, const std::vector<complex>&);

}  // namespace program
