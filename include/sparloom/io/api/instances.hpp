#pragma once

#include <sparloom/core/instances.hpp>
#include <sparloom/io/api/gallery.hpp>
#include <sparloom/io/api/matrix_market.hpp>
#include <sparloom/io/api/text.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_IO_INSTANCES(PREFIX, T)                                                 \
  namespace sparloom {                                                                   \
  PREFIX csr_rows<T> read_matrix_market(const any_team&, const std::filesystem::path&,   \
                                        const read_options&);                            \
  PREFIX std::vector<T> read_vector(const any_team&, const std::filesystem::path&,       \
                                    const ownership&);                                   \
  PREFIX dense_rows<T> read_dense(const any_team&, const std::filesystem::path&,         \
                                  const ownership&);                                     \
  PREFIX void write_matrix_market(const any_team&, const std::filesystem::path&,         \
                                  const csr_rows<T>&);                                   \
  PREFIX void write_dense_files(const any_team&, std::span<const dense_file<T>>);        \
  PREFIX void detail::market::write_array(const any_team&, const std::filesystem::path&, \
                                          std::span<const T>, local_index);              \
  }

/// The functions that have no scalar. A plain function could not be both header-only and compiled,
/// so each is a template with the one instance `<void>`.
#define SPARLOOM_IO_COMMON_INSTANCES(PREFIX)                                                       \
  namespace sparloom::detail {                                                                     \
  PREFIX csr_rows<double> generate_gallery<>(const any_team&, std::string_view);                   \
  PREFIX std::vector<double> generate_coordinates<>(const any_team&, std::string_view);            \
  PREFIX gallery_header describe_gallery<>(const any_team&, std::string_view);                     \
  PREFIX matrix_market_header market::read_header<>(const any_team&, const std::filesystem::path&, \
                                                    market::formats);                              \
  PREFIX void write_on_first_rank<>(const any_team&, const std::filesystem::path&,                 \
                                    std::string_view, bool);                                       \
  PREFIX double parse_double<>(std::string_view);                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_IO_INSTANCES)
SPARLOOM_IO_COMMON_INSTANCES(extern template)
