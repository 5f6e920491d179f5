#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>

#include <sparloom/core/detail/option_field.hpp>

namespace sparloom {

/// Nested options as text, such as `type=amg coarse.type=direct`. It remembers which keys were
/// read, so that one which nothing reads is an error. Keys may be in any letter case, with - for _.
///
/// It is a handle that its subtrees share. All functions are local and borrow nothing.
class option_tree {
 public:
  option_tree() = default;

  /// From `key=value` words with white space between them. Throws `error` for any other word.
  static option_tree parse(std::string_view words) {
    option_tree tree;
    std::istringstream in{std::string(words)};
    for (std::string word; in >> word;) tree.set(word);
    return tree;
  }

  /// Adds "key=value", or replaces that key's value. Throws `error` for any other form.
  void set(std::string_view assignment) {
    auto [key, value] = detail::split_assignment(assignment);
    std::ranges::replace(key, '-', '_');
    store_->values[prefix_ + key] = value;
  }

  /// The keys that begin with `name` and a dot.
  [[nodiscard]] option_tree subtree(std::string_view name) const {
    option_tree below = *this;
    below.prefix_.append(name).append(".");
    return below;
  }

  [[nodiscard]] bool empty() const {
    const auto first = store_->values.lower_bound(prefix_);
    return first == store_->values.end() || !first->first.starts_with(prefix_);
  }

  /// The value of `key`, if it is given. The key then counts as read.
  [[nodiscard]] std::optional<std::string> take(std::string_view key) const {
    const auto found = store_->values.find(*store_->known.insert(path(key)).first);
    return found == store_->values.end() ? std::nullopt : std::optional(found->second);
  }

  /// Sets the fields of `options` that are given. Throws `error` for a bad value.
  template <TextOptions O>
  void read(O& options) const {
    for (detail::option_field& field : detail::fields_of(options)) {
      const std::optional<std::string> value = take(field.key);
      try {
        if (value) field.set(*value);
      } catch (const error& cause) {
        if (prefix_.empty()) throw;
        detail::fail(path(field.key), ": ", cause.what());
      }
    }
  }

  /// Throws `error` for a key that nothing has read, and suggests the nearest that would have been.
  void require_all_read() const {
    for (const auto& [key, value] : store_->values) {
      if (!key.starts_with(prefix_) || store_->known.contains(key)) continue;
      if (store_->known.empty()) detail::fail("nothing reads the option '", key, "'");
      detail::refuse_name(key, {store_->known.begin(), store_->known.end()}, "option");
    }
  }

  /// `key` as the user would write it.
  [[nodiscard]] std::string path(std::string_view key) const { return prefix_ + std::string(key); }

 private:
  struct store {
    std::map<std::string, std::string> values;
    std::set<std::string> known;
  };

  std::shared_ptr<store> store_ = std::make_shared<store>();
  std::string prefix_;
};

}  // namespace sparloom
