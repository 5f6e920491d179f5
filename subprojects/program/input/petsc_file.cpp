#include "petsc_file.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <utility>

namespace program {
namespace {

constexpr std::int64_t petsc_matrix = 1211216;
constexpr std::int64_t petsc_vector = 1211214;
constexpr std::int64_t petsc_index_set = 1211218;
constexpr std::int64_t petsc_dense = -1;  // in place of the number of entries

bool is_class(std::int64_t id) {
  return id == petsc_matrix || id == petsc_vector || id == petsc_index_set;
}

std::string described(const std::vector<std::int64_t>& head) {
  if (head[0] == petsc_matrix)
    return fmt::format("a {} x {} matrix of {} entries", head[1], head[2], head[3]);
  return fmt::format("{} of length {}", head[0] == petsc_vector ? "a vector" : "an index set",
                     head[1]);
}

/// Local. 4 or 8 if the file begins with a class number of so many bytes, or else 0.
int index_bytes_of(const std::string& path) {
  std::array<std::uint32_t, 2> words{};
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(words.data()), sizeof words);
  const std::int64_t id = be32toh(words[0] == 0 ? words[1] : words[0]);
  if (!is_class(id)) return 0;
  return words[0] == 0 ? 8 : 4;
}

/// Local. The place of the first value that is not finite, or else their number.
template <sl::Scalar T>
std::int64_t first_not_finite(const std::vector<T>& values) {
  const auto finite = [](T v) {
    return std::isfinite(std::real(v)) && std::isfinite(std::imag(v));
  };
  return std::ranges::find_if_not(values, finite) - values.begin();
}

/// Collective. Whether a square matrix is stored as PETSc's SBAIJ stores a symmetric one: in full
/// blocks, with values above the block diagonal and no entry below it. The diagonal blocks are then
/// as wide as 1 + max (i − j).
template <sl::Scalar T>
bool is_upper_triangle(const sl::any_team& team, const sl::csr_rows<T>& a, sl::global_index first) {
  sl::global_index block = 1;
  for (sl::local_index i = 0; i < a.size(); ++i) {
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k)
      block = std::max(block, 1 + first + i - a.columns[k]);
  }
  block = sl::max_over_ranks(team, block);
  bool fits = a.cols % block == 0;
  bool above = false;
  for (sl::local_index i = 0; i < a.size() && fits; ++i) {
    const sl::global_index begin = (first + i) / block * block;
    fits = (a.offsets[i + 1] - a.offsets[i]) % block == 0;
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      fits = fits && a.columns[k] >= begin;
      above = above || (a.columns[k] >= begin + block && a.values[k] != T{});
    }
  }
  return !on_any_rank(team, !fits) && on_any_rank(team, above);
}

}  // namespace

std::optional<petsc_file> petsc_file::open(const sl::any_team& team, const std::string& path) {
  const auto index_bytes = sl::max_over_ranks(team, team.rank() == 0 ? index_bytes_of(path) : 0);
  if (index_bytes == 0) return std::nullopt;
  return sl::collectively(team,
                          [&] { return petsc_file(team, path, static_cast<int>(index_bytes)); });
}

// The file does not say whether its values are complex, but only one width fits its length.
petsc_file::petsc_file(sl::any_team team, std::string path, int index_bytes)
    : team_(std::move(team)),
      path_(std::move(path)),
      bytes_(path_, std::ios::binary | std::ios::ate),
      size_(bytes_.tellg()),
      index_bytes_(index_bytes) {
  if (!bytes_) fail(path_, ": rank ", team_.rank(), " cannot open it, and each reads its own part");
  const std::string as_real = list_objects();
  const std::size_t real_objects = objects_.size();
  if (as_real.empty()) return;
  value_bytes_ = sizeof(complex);
  const std::string as_complex = list_objects();
  if (!as_complex.empty()) fail(path_, ": ", objects_.size() > real_objects ? as_complex : as_real);
}

std::string petsc_file::list_objects() {
  objects_.clear();
  const auto cut_short = [&](std::string_view what) {
    return fmt::format("the file is truncated: it ends at byte {}, within {}", size_, what);
  };
  for (std::int64_t at = 0; at < size_;) {
    const std::vector<std::int64_t> head =
        indices(at, std::min<std::int64_t>(4, (size_ - at) / index_bytes_));
    const bool is_matrix = !head.empty() && head[0] == petsc_matrix;
    if (!head.empty() && !is_class(head[0])) {
      return fmt::format(
          "no matrix, vector or index set begins at byte {}: the sizes before it are "
          "wrong, or the file is complex and truncated",
          at);
    }
    const std::int64_t words = is_matrix ? 4 : 2;
    if (std::ssize(head) < words) return cut_short("the head of an object");
    const bool is_set = head[0] == petsc_index_set;
    const object next{is_matrix, head[1], is_matrix ? head[2] : 1, head[words - 1],
                      at + words * index_bytes_};
    const std::string what = described(head);
    if (is_matrix && next.entries == petsc_dense)
      return "this is a dense matrix in PETSc's native format; view it in the default one";
    if (std::min({next.rows, next.cols, next.entries}) < 0)
      return fmt::format("the head at byte {} declares {}", at, what);
    if (!is_set) objects_.push_back(next);
    if (std::max(next.rows, next.entries) > size_) return cut_short(what);
    at = next.body + (is_matrix ? next.rows + next.entries : 0) * index_bytes_ +
         next.entries * (is_set ? index_bytes_ : value_bytes_);
    if (at > size_)
      return cut_short(fmt::format("{}, which in double precision ends at byte {}", what, at));
  }
  return {};
}

const petsc_file::object& petsc_file::first(bool matrix) const {
  const auto found = std::ranges::find(objects_, matrix, &object::is_matrix);
  if (found == objects_.end())
    fail(path_, ": this PETSc file holds no ", matrix ? "matrix" : "vector");
  return *found;
}

bool petsc_file::has_vector() const { return !std::ranges::all_of(objects_, &object::is_matrix); }

sl::matrix_market_header petsc_file::matrix_header() const {
  return {first(true).rows, first(true).cols, is_complex()};
}

sl::matrix_market_header petsc_file::vector_header() const {
  return {first(false).rows, 1, is_complex()};
}

template <class Stored, class V>
std::vector<V> petsc_file::numbers(std::int64_t from, std::int64_t count) {
  std::vector<Stored> stored(count);
  if (!bytes_.seekg(from).read(reinterpret_cast<char*>(stored.data()), count * sizeof(Stored)))
    fail(path_, ": rank ", team_.rank(), " cannot read it from byte ", from);
  for (Stored& number : stored) {
    if constexpr (sizeof(Stored) == sizeof(std::uint32_t)) {
      number = std::bit_cast<Stored>(be32toh(std::bit_cast<std::uint32_t>(number)));
    } else {
      number = std::bit_cast<Stored>(be64toh(std::bit_cast<std::uint64_t>(number)));
    }
  }
  return {stored.begin(), stored.end()};
}

std::vector<std::int64_t> petsc_file::indices(std::int64_t from, std::int64_t count) {
  return index_bytes_ == sizeof(std::int32_t) ? numbers<std::int32_t, std::int64_t>(from, count)
                                              : numbers<std::int64_t, std::int64_t>(from, count);
}

template <sl::Scalar T>
std::vector<T> petsc_file::values(std::int64_t from, std::int64_t count) {
  if (!is_complex()) return numbers<double, T>(from, count);
  if constexpr (std::same_as<T, double>) {
    fail(path_, ": the values are complex, where real ones are needed");
  } else {
    const std::vector<double> parts = numbers<double, double>(from, 2 * count);
    std::vector<T> whole(count);
    for (std::int64_t k = 0; k < count; ++k) whole[k] = {parts[2 * k], parts[2 * k + 1]};
    return whole;
  }
}

template <sl::Scalar T>
sl::csr_rows<T> petsc_file::read_matrix() {
  const object& head = first(true);
  const auto owners = sl::ownership::even(head.rows, team_.size());
  const sl::global_index first_row = owners.begin(team_.rank());
  sl::csr_rows<T> a{head.cols};
  const auto refuse_row = [&](std::int64_t i, const auto&... cause) {
    fail(path_, ": row ", first_row + i, " (counted from 0) has ", cause...);
  };
  std::vector<std::int64_t> counts(team_.size());
  sl::collectively(team_, [&] {
    for (const std::int64_t length :
         indices(head.body + first_row * index_bytes_, owners.count(team_.rank()))) {
      if (length < 0 || length > std::min(head.cols, head.entries))
        refuse_row(a.size(), "the length ", length);
      a.offsets.push_back(a.offsets.back() + length);
    }
  });
  const std::int64_t mine = counts[team_.rank()] = a.offsets.back();
  team_.reduce(counts, sl::reduction::sum);
  if (const std::int64_t all = std::reduce(counts.begin(), counts.end()); all != head.entries)
    fail(path_, ": the rows' lengths add up to ", all, ", but the head declares ", head.entries,
         " entries");

  const std::int64_t before = std::reduce(counts.begin(), counts.begin() + team_.rank());
  a.columns = indices(head.body + (head.rows + before) * index_bytes_, mine);
  a.values = values<T>(
      head.body + (head.rows + head.entries) * index_bytes_ + before * value_bytes_, mine);
  const auto row_of = [&](std::int64_t k) {
    return std::ranges::upper_bound(a.offsets, k) - a.offsets.begin() - 1;
  };
  for (std::int64_t k = 0; k < mine; ++k) {
    if (a.columns[k] < 0 || a.columns[k] >= head.cols)
      refuse_row(row_of(k), "the column ", a.columns[k], ", but there are ", head.cols, " columns");
  }
  if (const std::int64_t k = first_not_finite(a.values); k < mine)
    refuse_row(row_of(k), "the value ", a.values[k], " in column ", a.columns[k]);
  if (head.rows == head.cols && is_upper_triangle(team_, a, first_row)) {
    fail(path_,
         ": the matrix has only an upper triangle, and the file does not say whether that is half "
         "of a symmetric one (SBAIJ); ",
         "if so, MatConvert it to MATAIJ before MatView, and if not, save it as Matrix Market");
  }
  return a;
}

template <sl::Scalar T>
std::vector<T> petsc_file::read_vector(sl::global_index length) {
  const object& head = first(false);
  if (head.rows != length)
    fail(path_, ": the vector has length ", head.rows, ", but length ", length, " is needed");
  const auto owners = sl::ownership::even(length, team_.size());
  const sl::global_index begin = owners.begin(team_.rank());
  std::vector<T> mine = values<T>(head.body + begin * value_bytes_, owners.count(team_.rank()));
  if (const std::int64_t k = first_not_finite(mine); k < std::ssize(mine))
    fail(path_, ": entry ", begin + k, " (counted from 0) of the vector is ", mine[k]);
  return mine;
}

template sl::csr_rows<double> petsc_file::read_matrix();
template sl::csr_rows<complex> petsc_file::read_matrix();
template std::vector<double> petsc_file::read_vector(sl::global_index);
template std::vector<complex> petsc_file::read_vector(sl::global_index);

}  // namespace program
