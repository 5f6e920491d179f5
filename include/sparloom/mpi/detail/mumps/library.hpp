#pragma once

// Including this in any file of a program makes MUMPS the library behind `pc::direct`.

#include <complex>
#include <memory>

#include <sparloom/pc/detail/direct/factorisation.hpp>

namespace sparloom::detail {

template <Scalar W>
struct mumps_library {
  static bool serves(const any_team& team);
  static std::unique_ptr<factorisation<W>> open(const any_team& team, coordinate_rows<W> rows);

  static bool install() noexcept {
    installed_direct_library<W> = {serves, open};
    return true;
  }
};

inline const bool mumps_is_installed =
    mumps_library<double>::install() && mumps_library<std::complex<double>>::install();

}  // namespace sparloom::detail
