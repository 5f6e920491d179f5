#pragma once

// What PETSc knows of a problem, in the library's types. All that takes a Mat or a DM is
// collective.

#include <petsc/private/petscimpl.h>
#include <petscdm.h>

#include <algorithm>
#include <complex>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include "objects.hpp"

namespace plugin {

namespace sl = sparloom;
using index_sets = std::vector<reference<IS>>;

template <class Object>
bool has_type(Object object, const char* type) {
  PetscBool same = PETSC_FALSE;
  check(PetscObjectBaseTypeCompare(as_object(object), type, &same));
  return same == PETSC_TRUE;
}

/// This rank's rows of a matrix of any assembled type, as CSR arrays with global columns.
class local_rows {
 public:
  explicit local_rows(Mat A) {
    reference<Mat> converted;
    if (!has_type(A, MATSEQAIJ) && !has_type(A, MATMPIAIJ)) {
      // Converting MPIBAIJ assembles it anew, so PETSc would set the PC up in every iteration.
      PetscObjectState state = 0;
      check(PetscObjectStateGet(as_object(A), &state));
      check(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, converted.place()));
      check(PetscObjectStateSet(as_object(A), state));
      A = converted.get();
    }
    check(MatGetSize(A, nullptr, &cols_));
    // MatAIJGetLocalMat takes a subtype of MPIAIJ for a sequential matrix.
    check(has_type(A, MATMPIAIJ) ? MatMPIAIJGetLocalMat(A, MAT_INITIAL_MATRIX, rows_.place())
                                 : MatAIJGetLocalMat(A, rows_.place()));
    check(MatGetRowIJ(rows_.get(), 0, PETSC_FALSE, PETSC_FALSE, &size_, &offsets_, &columns_,
                      &done_));
    check(MatSeqAIJGetArrayRead(rows_.get(), &values_));
  }
  local_rows(const local_rows&) = delete;
  local_rows& operator=(const local_rows&) = delete;

  ~local_rows() {
    static_cast<void>(MatSeqAIJRestoreArrayRead(rows_.get(), &values_));
    static_cast<void>(MatRestoreRowIJ(rows_.get(), 0, PETSC_FALSE, PETSC_FALSE, &size_, &offsets_,
                                      &columns_, &done_));
  }

  /// Borrowed from this object.
  [[nodiscard]] sl::csr_arrays<PetscScalar, PetscInt, PetscInt> arrays() const {
    const PetscInt entries = offsets_[size_];
    return {cols_,
            {offsets_, offsets_ + size_ + 1},
            {columns_, columns_ + entries},
            {values_, values_ + entries}};
  }

  [[nodiscard]] sl::csr_rows<PetscScalar> copy() const {
    const auto [cols, offsets, columns, values, owned, base] = arrays();
    sl::csr_rows<PetscScalar> rows{cols};
    rows.offsets.assign(offsets.begin(), offsets.end());
    rows.columns.assign(columns.begin(), columns.end());
    rows.values.assign(values.begin(), values.end());
    return rows;
  }

  /// Local. A hash of the values.
  [[nodiscard]] std::size_t content() const { return hash(values_, offsets_[size_]); }

  /// Local. A hash of where the entries are. PETSc's own record does not show a change of pattern
  /// that comes from converting, which drops a dense matrix's zeros.
  [[nodiscard]] std::size_t pattern() const {
    return 3 * hash(offsets_, size_ + 1) + hash(columns_, offsets_[size_]);
  }

 private:
  template <class V>
  static std::size_t hash(const V* items, PetscInt count) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(items), count * sizeof(V)});
  }

  reference<Mat> rows_;
  PetscInt size_ = 0;
  PetscInt cols_ = 0;
  const PetscInt* offsets_ = nullptr;
  const PetscInt* columns_ = nullptr;
  const PetscScalar* values_ = nullptr;
  PetscBool done_ = PETSC_FALSE;
};

/// Calls `f(the entries of x, those of y)`.
template <class F>
void with_entries(Vec x, Vec y, const F& f) {
  PetscInt size = 0;
  const PetscScalar* in = nullptr;
  PetscScalar* out = nullptr;
  check(VecGetLocalSize(x, &size));
  check(VecGetArrayRead(x, &in));
  check(VecGetArray(y, &out));
  const auto restore = [&](void* /*vector*/) {
    static_cast<void>(VecRestoreArray(y, &out));
    static_cast<void>(VecRestoreArrayRead(x, &in));
  };
  const std::unique_ptr<void, decltype(restore)> guard(y, restore);
  f(std::span(in, in + size), std::span(out, out + size));
}

inline std::vector<PetscScalar> entries_of(Vec v) {
  PetscInt size = 0;
  const PetscScalar* values = nullptr;
  check(VecGetLocalSize(v, &size));
  check(VecGetArrayRead(v, &values));
  std::vector<PetscScalar> copy(values, values + size);
  check(VecRestoreArrayRead(v, &values));
  return copy;
}

inline std::vector<double> real_parts(Vec v) {
  const std::vector<PetscScalar> values = entries_of(v);
  std::vector<double> parts(values.size());
  std::ranges::transform(values, parts.begin(), [](PetscScalar x) { return PetscRealPart(x); });
  return parts;
}

/// A matrix of any type, through its products.
class product {
 public:
  explicit product(Mat A) : A_(A) { check(MatCreateVecs(A, x_->place(), y_->place())); }

  void apply(std::span<const PetscScalar> x, std::span<PetscScalar> y) const { run(MatMult, x, y); }
  void apply_adjoint(std::span<const PetscScalar> x, std::span<PetscScalar> y) const {
    run(MatMultHermitianTranspose, x, y);
  }

 private:
  void run(PetscErrorCode (*multiply)(Mat, Vec, Vec), std::span<const PetscScalar> x,
           std::span<PetscScalar> y) const {
    with_entries(y_->get(), x_->get(), [&](auto, auto to) { std::ranges::copy(x, to.begin()); });
    check(multiply(A_, x_->get(), y_->get()));
    with_entries(y_->get(), x_->get(),
                 [&](auto from, auto) { std::ranges::copy(from, y.begin()); });
  }

  Mat A_;
  std::shared_ptr<reference<Vec>> x_ = std::make_shared<reference<Vec>>();
  std::shared_ptr<reference<Vec>> y_ = std::make_shared<reference<Vec>>();
};

/// That of `MatSetNullSpace`, if Aᴴ has it too, as the library's must.
inline sl::nullspace<PetscScalar> nullspace_of(const sl::any_team& team, Mat A) {
  MatNullSpace space = nullptr;
  check(MatGetNullSpace(A, &space));
  if (space == nullptr) return {};
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  PetscInt rows = 0;
  const Vec* given = nullptr;
  check(MatNullSpaceGetVecs(space, &has_constant, &count, &given));
  check(MatGetLocalSize(A, &rows, nullptr));
  std::vector<std::vector<PetscScalar>> vectors;
  for (Vec v : std::span(given, count)) vectors.push_back(entries_of(v));
  if (has_constant == PETSC_TRUE) vectors.emplace_back(rows, 1);

  const product products(A);
  const auto size_of_image = [&](const std::vector<PetscScalar>& v) {
    std::vector<PetscScalar> image(rows);
    products.apply_adjoint(v, image);
    double most = 0;
    for (const PetscScalar entry : image) most = std::max<double>(most, std::abs(entry));
    return sl::max_over_ranks(team, most);
  };
  for (std::vector<PetscScalar> v : vectors) {
    const double left = size_of_image(v);
    for (std::size_t i = 0; i < v.size(); ++i) v[i] *= static_cast<double>(i * i % 7);
    if (left > 1e-10 * size_of_image(v)) return {};
  }
  return {team, vectors};
}

inline bool has_zero_diagonal(Mat A) {
  reference<Vec> diagonal;
  PetscReal least = 0;
  check(MatCreateVecs(A, nullptr, diagonal.place()));
  check(MatGetDiagonal(A, diagonal.get()));
  check(VecAbs(diagonal.get()));
  check(VecMin(diagonal.get(), nullptr, &least));
  return least == 0;
}

/// The vectors of a `space`, which may be null. The constant comes last.
inline sl::dense_rows<double> vectors_of(MatNullSpace space, PetscInt rows) {
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  if (space != nullptr) check(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  const auto cols = static_cast<sl::local_index>(has_constant == PETSC_TRUE ? count + 1 : count);
  sl::dense_rows<double> table{cols, std::vector<double>(static_cast<std::size_t>(rows) * cols, 1)};
  for (PetscInt k = 0; k < count; ++k) {
    for (std::size_t i = 0; const double value : real_parts(vectors[k]))
      table.values[i++ * cols + k] = value;
  }
  return table;
}

/// Those of a DM, which may be null, if it has a node for each block of a displacement's rows.
inline sl::dense_rows<double> coordinates_of(DM dm, Mat A, PetscInt block_size) {
  Vec coordinates = nullptr;
  if (dm != nullptr && block_size > 1) check(DMGetCoordinates(dm, &coordinates));
  if (coordinates == nullptr) return {};
  PetscInt dimensions = 0;
  PetscInt values = 0;
  PetscInt rows = 0;
  check(DMGetCoordinateDim(dm, &dimensions));
  check(VecGetSize(coordinates, &values));
  check(MatGetSize(A, &rows, nullptr));
  if (dimensions != block_size || values != rows) return {};
  return {static_cast<sl::local_index>(dimensions), real_parts(coordinates)};
}

/// The block rows of a MATNEST, or else the fields of a DM, which may be null.
inline index_sets fields_of(DM dm, Mat A) {
  index_sets fields;
  PetscInt count = 0;
  if (has_type(A, MATNEST)) {
    check(MatNestGetSize(A, &count, nullptr));
    std::vector<IS> sets(count);
    check(MatNestGetISs(A, sets.data(), nullptr));
    for (IS set : sets) fields.push_back(reference<IS>::to(set));
  } else if (dm != nullptr) {
    IS* sets = nullptr;
    check(DMCreateFieldDecomposition(dm, &count, nullptr, &sets, nullptr));
    for (IS set : std::span(sets, count)) fields.emplace_back(set);
    check(PetscFree(sets));
  }
  return fields;
}

/// Local. The field of each of this rank's rows. Those in no set make one more.
inline std::vector<int> labels_of(const index_sets& fields, Mat A) {
  PetscInt begin = 0;
  PetscInt end = 0;
  check(MatGetOwnershipRange(A, &begin, &end));
  std::vector<int> labels(end - begin, static_cast<int>(fields.size()));
  for (int field = 0; field < std::ssize(fields); ++field) {
    PetscInt size = 0;
    const PetscInt* rows = nullptr;
    check(ISGetLocalSize(fields[field].get(), &size));
    check(ISGetIndices(fields[field].get(), &rows));
    const std::vector<PetscInt> members(rows, rows + size);
    check(ISRestoreIndices(fields[field].get(), &rows));
    for (const PetscInt row : members) {
      if (row < begin || row >= end) {
        throw sl::error("field " + std::to_string(field) + " lists row " + std::to_string(row) +
                        " on a rank that does not own it");
      }
      labels[row - begin] = field;
    }
  }
  return labels;
}

}  // namespace plugin
