#pragma once

#include <sparloom/matrix/api/assemble.hpp>
#include <sparloom/matrix/api/matrix.hpp>
#include <sparloom/matrix/api/redistribute.hpp>
#include <sparloom/matrix/api/reordering.hpp>
#include <sparloom/matrix/api/setup_matrix.hpp>
#include <sparloom/storage/api/instances.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_MATRIX_INSTANCES(PREFIX, T) \
  namespace sparloom {                       \
  PREFIX class basic_matrix<T>;              \
  }

#define SPARLOOM_ASSEMBLY_INSTANCES(PREFIX, T)                                                  \
  namespace sparloom {                                                                          \
  PREFIX basic_matrix<T> detail::build_matrix(const detail::composition<T>&,                    \
                                              const csr_arrays<T, entry_index, local_index>&,   \
                                              csr_rows<T>*);                                    \
  PREFIX basic_matrix<T> detail::build_matrix(const detail::composition<T>&,                    \
                                              const csr_arrays<T, entry_index, global_index>&,  \
                                              csr_rows<T>*);                                    \
  PREFIX csr_rows<T> detail::assemble_triplets(const any_team&, const ownership&, global_index, \
                                               std::span<const triplet<T>>);                    \
  PREFIX ownership balanced_by_nonzeros(const any_team&, const csr_rows<T>&);                   \
  PREFIX csr_rows<T> redistribute(const any_team&, const csr_rows<T>&, const ownership&);       \
  PREFIX csr_rows<T> reordering::permute(const csr_rows<T>&) const;                             \
  }

#define SPARLOOM_SETUP_INSTANCES(PREFIX, T) \
  namespace sparloom {                      \
  PREFIX class setup_matrix<T>;             \
  PREFIX class subdomain<T>;                \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_MATRIX_INSTANCES)
SPARLOOM_DECLARE_INSTANCES(SPARLOOM_ASSEMBLY_INSTANCES)
SPARLOOM_DECLARE_INSTANCES(SPARLOOM_SETUP_INSTANCES)
