#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/pc/option_tree.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom {

/// Preconditioners by name, for nested text options. docs/preconditioners.md lists the standard
/// ones and their keys. All functions are local and borrow nothing.
template <Scalar T>
class registry {
 public:
  /// Reads one type's keys, and makes the preconditioners within it by the registry's `nested`.
  using reader = std::function<factory<T>(const option_tree&, const registry&)>;

  /// The library's preconditioners, and its Krylov methods as inner solves.
  static registry standard();

  /// Adds a type, or replaces the one of that name.
  void add(std::string name, reader read);

  /// The same for a `Preconditioner` that lists its options and nests no other.
  template <Preconditioner<T> P>
  requires TextOptions<P>
  void add(std::string name) {
    const auto plain = [](const option_tree& options, const registry& /*others*/) {
      return with_options<P>(options);
    };
    add(std::move(name), +plain);
  }

  /// Throws `error`, calling it `what`, unless there is a type of that name.
  void require_type(std::string_view name, std::string_view what) const {
    static_cast<void>(reader_of(name, what));
  }

  /// The preconditioner that the key `type` names, with its options. Throws `error` for a bad
  /// value, and for a type or a key that is unknown or unused; the message suggests the nearest.
  [[nodiscard]] factory<T> make(const option_tree& options) const;

  /// The same for the subtree `name`, or none if that has no keys. It leaves the search for unused
  /// keys to the outermost `make`.
  [[nodiscard]] factory<T> nested(const option_tree& options, std::string_view name) const;

 private:
  /// A `P` with its own options read.
  template <TextOptions P>
  static factory<T> with_options(const option_tree& options, P made = {}) {
    options.read(made);
    return factory<T>(std::move(made));
  }

  [[nodiscard]] const reader& reader_of(std::string_view name, std::string_view what) const;
  [[nodiscard]] factory<T> read(const option_tree& options) const;

  std::vector<std::pair<std::string, reader>> readers_;
};

}  // namespace sparloom
