#pragma once

// The definitions of `registry`, apart from the preconditioners that they name.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/ilu.hpp>
#include <sparloom/pc/inner_solve.hpp>
#include <sparloom/pc/none.hpp>
#include <sparloom/pc/registry.hpp>
#include <sparloom/pc/relaxation.hpp>

namespace sparloom {

template <Scalar T>
registry<T> registry<T>::standard() {
  registry all;
  // As function pointers, the readers share one instance of std::function's code.
  const auto add_type = [&](const char* name,
                            factory<T> (*read)(const option_tree&, const registry&)) {
    all.add(name, read);
  };
  add_type("amg", [](const option_tree& options, const registry& others) {
    return with_options<pc::amg<T>>(options, {.smoother = others.nested(options, "smoother"),
                                              .coarse = others.nested(options, "coarse")});
  });
  add_type("field_split", [](const option_tree& options, const registry& others) {
    pc::field_split<T> made;
    options.read(made);
    for (int field = 0; field < made.most_fields; ++field) {
      const std::string name = detail::text("block", field);
      if (field > 1 && options.subtree(name).empty()) continue;
      made.blocks.resize(field);
      made.blocks.push_back(others.nested(options, name));
    }
    return factory<T>(std::move(made));
  });
  add_type("cpr", [](const option_tree& options, const registry& others) {
    return with_options<pc::cpr<T>>(options,
                                    {.pressure_solver = others.nested(options, "pressure_solver"),
                                     .second_stage = others.nested(options, "second_stage")});
  });
  add_type("block_jacobi", [](const option_tree& options, const registry& others) {
    return with_options<pc::block_jacobi<T>>(options, {.inner = others.nested(options, "inner")});
  });
  add_type("ams", [](const option_tree& options, const registry& others) {
    return with_options<pc::ams<T>>(options,
                                    {.gradient_space = others.nested(options, "gradient_space"),
                                     .vector_space = others.nested(options, "vector_space")});
  });
  all.template add<pc::ilu>("ilu");
  all.template add<pc::direct>("direct");
  all.template add<pc::relaxation<jacobi>>("jacobi");
  all.template add<pc::relaxation<l1_jacobi>>("l1_jacobi");
  all.template add<pc::relaxation<chebyshev>>("chebyshev");
  all.template add<pc::relaxation<gauss_seidel>>("gauss_seidel");
  all.template add<pc::none>("none");
  for (int k = 0; const std::string_view name : detail::krylov_names) {
    all.add(std::string(name), [method = static_cast<krylov_method>(k++)](
                                   const option_tree& options, const registry& others) {
      return with_options<pc::inner_solve<T>>(
          options, {.method = method, .pc = others.nested(options, "pc")});
    });
  }
  return all;
}

template <Scalar T>
void registry<T>::add(std::string name, reader read) {
  std::erase_if(readers_, [&](const auto& entry) { return entry.first == name; });
  readers_.emplace_back(std::move(name), std::move(read));
}

template <Scalar T>
factory<T> registry<T>::make(const option_tree& options) const {
  factory<T> made = read(options);
  options.require_all_read();
  return made;
}

template <Scalar T>
factory<T> registry<T>::nested(const option_tree& options, std::string_view name) const {
  const option_tree below = options.subtree(name);
  static_cast<void>(below.take("type"));  // so that a misspelt key can be pointed to it
  return below.empty() ? factory<T>() : read(below);
}

template <Scalar T>
factory<T> registry<T>::read(const option_tree& options) const {
  const std::optional<std::string> type = options.take("type");
  if (!type)
    detail::fail("the options need ", options.path("type"), "=NAME, which names a preconditioner");
  return reader_of(*type, options.path("type"))(options, *this);
}

template <Scalar T>
auto registry<T>::reader_of(std::string_view name, std::string_view what) const -> const reader& {
  if (readers_.empty()) detail::fail("the registry is empty; start from registry::standard()");
  std::vector<std::string_view> names(readers_.size());
  std::ranges::transform(readers_, names.begin(),
                         [](const auto& entry) -> std::string_view { return entry.first; });
  return readers_[detail::position_of(detail::listed_name(name), names, what)].second;
}

}  // namespace sparloom
