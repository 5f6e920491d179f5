#pragma once

// PETSc's options as the library's text, and their lines in -help.

#include <petsc/private/petscimpl.h>

#include <array>
#include <sstream>
#include <string>
#include <vector>

#include "linear_system.hpp"

namespace plugin {

inline std::string with_prefix(PetscObject object, const std::string& name) {
  return std::string("-") + (object->prefix != nullptr ? object->prefix : "") + name;
}

/// Empty if the option is not set, or has no value.
inline std::string value_of(PetscObject object, const std::string& name) {
  std::array<char, PETSC_MAX_PATH_LEN> value{};
  check(PetscOptionsGetString(object->options, nullptr, with_prefix(object, name).c_str(),
                              value.data(), value.size(), nullptr));
  return value.data();
}

/// "KEY=value" of every option -PREFIXstartKEY, since nested keys cannot be listed beforehand.
inline std::vector<std::string> assignments(PetscObject object, const std::string& start) {
  char* all = nullptr;
  check(PetscOptionsGetAll(object->options, &all));
  std::istringstream words(all);
  check(PetscFree(all));
  const std::string whole = with_prefix(object, start);
  std::vector<std::string> found;
  for (std::string name; words >> name;) {
    if (!name.starts_with(whole)) continue;
    const std::string key = name.substr(whole.size());
    const std::string value = value_of(object, start + key);
    found.push_back(key + "=" + (value.empty() ? "true" : value));
  }
  return found;
}

/// The keys of -pc_sparloom_, each with the types that take it.
inline std::vector<sl::option_description> preconditioner_keys() {
  std::vector<sl::option_description> all{
      {"type", "automatic",
       "amg, ams, field_split, cpr, block_jacobi, ilu, direct, jacobi, l1_jacobi, chebyshev, "
       "gauss_seidel, none, or a Krylov method",
       "the preconditioner; those within it have nested keys, such as coarse.type"},
      {"threads", "1", "0 for its share of the cores", "the threads of each rank"},
      {"direct", "true", "false, true", "whether the automatic choice may factor the matrix"}};
  const auto add = [&](const char* type, const auto& options) {
    for (sl::option_description& key : sl::describe_options(options)) {
      key.meaning = type + (": " + key.meaning);
      all.push_back(key);
    }
  };
  add("amg", sl::amg_options{});
  add("ams", sl::pc::ams<PetscScalar>{});
  add("field_split", sl::pc::field_split<PetscScalar>{});
  add("cpr", sl::pc::cpr<PetscScalar>{});
  add("ilu", sl::pc::ilu{});
  add("direct", sl::pc::direct{});
  add("jacobi", sl::jacobi{});
  add("chebyshev", sl::chebyshev{});
  add("gauss_seidel", sl::gauss_seidel{});
  add("a Krylov method", sl::pc::inner_solve<PetscScalar>{});
  return all;
}

/// The type of `Items` differs between PETSc's versions.
template <class Items>
// NOLINTNEXTLINE(readability-identifier-naming): PETSc's macros use this name
PetscErrorCode list_keys(Items PetscOptionsObject, const std::string& start,
                         const std::vector<sl::option_description>& keys) {
  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "sparloom options");
  for (const sl::option_description& key : keys) {
    std::array<char, PETSC_MAX_PATH_LEN> unused{};
    PetscCall(PetscOptionsString(("-" + start + key.key).c_str(), key.meaning.c_str(),
                                 key.accepts.c_str(), key.value.c_str(), unused.data(),
                                 unused.size(), nullptr));
  }
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PetscErrorCode{});
}

}  // namespace plugin
