#pragma once

// What libsparloom holds, as a macro LIST(PREFIX, T) for each part, to be used in `sparloom`. With
// the prefix `template` a list instantiates; with `extern template` it stops a file that sees the
// definitions from instantiating them again, so it must come before those.

#include <complex>

#include <sparloom/amg/adaptive.hpp>
#include <sparloom/amg/amg.hpp>
#include <sparloom/automatic/solve.hpp>
#include <sparloom/io/gallery_api.hpp>
#include <sparloom/io/matrix_market_api.hpp>
#include <sparloom/io/text_api.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/matrix_api.hpp>
#include <sparloom/matrix/redistribute.hpp>
#include <sparloom/matrix/reordering.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/ilu.hpp>
#include <sparloom/pc/inner_solve.hpp>
#include <sparloom/pc/registry.hpp>
#include <sparloom/pc/relaxation.hpp>
#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/krylov_solver.hpp>
#include <sparloom/solve/multigrid.hpp>
#include <sparloom/solve/nullspace.hpp>
#include <sparloom/solve/smoothers.hpp>
#include <sparloom/storage/storages.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_STORAGE_INSTANCES(PREFIX, T)                                \
  PREFIX detail::any_stored_rows<T> csc::store(const row_view<T>&) const;    \
  PREFIX detail::any_stored_rows<T> sliced::store(const row_view<T>&) const; \
  PREFIX detail::any_stored_rows<T> automatic::store(const row_view<T>&) const;

#define SPARLOOM_MATRIX_INSTANCES(PREFIX, T) PREFIX class basic_matrix<T>;

#define SPARLOOM_ASSEMBLY_INSTANCES(PREFIX, T)                                                  \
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
  PREFIX csr_rows<T> reordering::permute(const csr_rows<T>&) const;

#define SPARLOOM_SETUP_INSTANCES(PREFIX, T) \
  PREFIX class setup_matrix<T>;             \
  PREFIX class subdomain<T>;

#define SPARLOOM_SWEEPS_INSTANCES(PREFIX, T)                                 \
  PREFIX any_smoother<T> jacobi::prepare(const smoother_input<T>&) const;    \
  PREFIX any_smoother<T> l1_jacobi::prepare(const smoother_input<T>&) const; \
  PREFIX any_smoother<T> chebyshev::prepare(const smoother_input<T>&) const; \
  PREFIX any_smoother<T> gauss_seidel::prepare(const smoother_input<T>&) const;

#define SPARLOOM_LOOP_INSTANCE(NAME, PREFIX, T) \
  PREFIX solve_result detail::krylov_loop<krylov_method::NAME>::run(detail::iteration_control<T>&);
#define SPARLOOM_KRYLOV_INSTANCES(PREFIX, T)                                                      \
  SPARLOOM_EACH_KRYLOV_METHOD(SPARLOOM_LOOP_INSTANCE, PREFIX, T)                                  \
  PREFIX solve_result detail::solve_once(const any_team&, const detail::krylov_system<T>&,        \
                                         std::span<const T>, std::span<T>, const solve_options&); \
  PREFIX class krylov<T>;

#define SPARLOOM_OPERATORS_INSTANCES(PREFIX, T)                                         \
  PREFIX any_smoother<T>::any_smoother(const basic_matrix<T>&, const any_operator<T>&); \
  PREFIX any_smoother<T> any_smoother<T>::prepared(const setup_matrix<T>&,              \
                                                   const detail::smoother_policy<T>&);  \
  PREFIX class multigrid<T>;                                                            \
  PREFIX class nullspace<T>;                                                            \
  PREFIX nullspace<T> find_nullspace(const setup_matrix<T>&);                           \
  PREFIX double asymmetry(const setup_matrix<T>&);

#define SPARLOOM_COARSENINGS_INSTANCES(PREFIX, T)                                              \
  PREFIX prolongation<T> aggregation::coarsen(const fine_level<T>&, interpolation_fill) const; \
  PREFIX prolongation<T> detail::coarsen_classically(const fine_level<T>&, interpolation_fill, \
                                                     const detail::classical_method<T>&);      \
  PREFIX setup_matrix<T> extended_i::interpolate(const split_level<T>&, int);                  \
  PREFIX setup_matrix<T> direct::interpolate(const split_level<T>&, int);                      \
  PREFIX coarse_marks detail::split_points<T>(const strength_graph&, bool);

#define SPARLOOM_AMG_INSTANCES(PREFIX, T) \
  PREFIX class amg<T>;                    \
  PREFIX int detect_block_size(const setup_matrix<T>&);

#define SPARLOOM_ILU_INSTANCES(PREFIX, T) \
  PREFIX any_operator<T> pc::ilu::build(const setup_matrix<T>&, const setup_context<T>&) const;

#define SPARLOOM_DIRECT_INSTANCES(PREFIX, T)                                                       \
  PREFIX any_operator<T> pc::direct::build(const setup_matrix<T>&, const setup_context<T>&) const; \
  PREFIX bool detail::has_direct_solver<T>(const any_team&);                                       \
  PREFIX detail::direct_analysis<T> detail::analyse_direct(const setup_matrix<T>&, bool,           \
                                                           const pc::direct&);

#define SPARLOOM_COUPLED_INSTANCES(PREFIX, T)                                                 \
  PREFIX struct pc::field_split<T>;                                                           \
  PREFIX std::optional<std::vector<int>> detail::saddle_point_fields(const setup_matrix<T>&); \
  PREFIX struct pc::block_jacobi<T>;                                                          \
  PREFIX struct pc::cpr<T>;                                                                   \
  PREFIX struct pc::ams<T>;

#define SPARLOOM_REGISTRY_INSTANCES(PREFIX, T) PREFIX class registry<T>;

#define SPARLOOM_AUTOMATIC_INSTANCES(PREFIX, T) PREFIX class solver<T>;

#define SPARLOOM_IO_INSTANCES(PREFIX, T)                                               \
  PREFIX csr_rows<T> read_matrix_market(const any_team&, const std::filesystem::path&, \
                                        const read_options&);                          \
  PREFIX std::vector<T> read_vector(const any_team&, const std::filesystem::path&,     \
                                    const ownership&);                                 \
  PREFIX dense_rows<T> read_dense(const any_team&, const std::filesystem::path&,       \
                                  const ownership&);                                   \
  PREFIX void write_matrix_market(const any_team&, const std::filesystem::path&,       \
                                  const csr_rows<T>&);                                 \
  PREFIX void write_dense_files(const any_team&, std::span<const dense_file<T>>);

/// The functions that have no scalar. A plain function could not be both header-only and compiled,
/// so each is a template with the one instance `<void>`.
#define SPARLOOM_IO_COMMON_INSTANCES(PREFIX, T)                                                  \
  PREFIX csr_rows<double> detail::generate_gallery<T>(const any_team&, std::string_view);        \
  PREFIX std::vector<double> detail::generate_coordinates<T>(const any_team&, std::string_view); \
  PREFIX gallery_header detail::describe_gallery<T>(const any_team&, std::string_view);          \
  PREFIX matrix_market_header detail::market::read_header<T>(                                    \
      const any_team&, const std::filesystem::path&, detail::market::formats);                   \
  PREFIX void detail::write_on_first_rank<T>(const any_team&, const std::filesystem::path&,      \
                                             std::string_view, bool);                            \
  PREFIX double detail::parse_double<T>(std::string_view);
// NOLINTEND(bugprone-macro-parentheses)

/// What a single-precision cycle needs of its scalar. meson.build has these two lists too.
#define SPARLOOM_PRODUCT_INSTANCES(PREFIX, T) \
  SPARLOOM_SWEEPS_INSTANCES(PREFIX, T)        \
  SPARLOOM_STORAGE_INSTANCES(PREFIX, T)       \
  SPARLOOM_MATRIX_INSTANCES(PREFIX, T)

#define SPARLOOM_OTHER_INSTANCES(PREFIX, T) \
  SPARLOOM_AMG_INSTANCES(PREFIX, T)         \
  SPARLOOM_ASSEMBLY_INSTANCES(PREFIX, T)    \
  SPARLOOM_AUTOMATIC_INSTANCES(PREFIX, T)   \
  SPARLOOM_COARSENINGS_INSTANCES(PREFIX, T) \
  SPARLOOM_COUPLED_INSTANCES(PREFIX, T)     \
  SPARLOOM_DIRECT_INSTANCES(PREFIX, T)      \
  SPARLOOM_ILU_INSTANCES(PREFIX, T)         \
  SPARLOOM_IO_INSTANCES(PREFIX, T)          \
  SPARLOOM_KRYLOV_INSTANCES(PREFIX, T)      \
  SPARLOOM_OPERATORS_INSTANCES(PREFIX, T)   \
  SPARLOOM_REGISTRY_INSTANCES(PREFIX, T)    \
  SPARLOOM_SETUP_INSTANCES(PREFIX, T)

#define SPARLOOM_DECLARE_INSTANCES(LIST)     \
  LIST(extern template, float)               \
  LIST(extern template, double)              \
  LIST(extern template, std::complex<float>) \
  LIST(extern template, std::complex<double>)

namespace sparloom {

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_PRODUCT_INSTANCES)
SPARLOOM_DECLARE_INSTANCES(SPARLOOM_OTHER_INSTANCES)
SPARLOOM_IO_COMMON_INSTANCES(extern template, void)

}  // namespace sparloom
