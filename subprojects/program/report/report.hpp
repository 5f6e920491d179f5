#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace program {

/// What a command has found, both as JSON and as a summary for a person. One of the two is printed
/// when the command ends. Local.
class report {
 public:
  using value = std::variant<bool, std::int64_t, double, std::string, std::vector<double>,
                             std::vector<std::string>>;

  /// A key of the JSON object, or a path such as "levels/0/rows".
  void set(std::string_view path, value v) { values_.emplace_back(path, std::move(v)); }

  /// What was last set at `path`, if it is a `V`.
  template <class V>
  [[nodiscard]] std::optional<V> find(std::string_view path) const {
    std::optional<V> found;
    for (const auto& [at, content] : values_) {
      if (at == path && std::holds_alternative<V>(content)) found = std::get<V>(content);
    }
    return found;
  }

  /// A line of the summary. With an empty label it continues the line above.
  void say(std::string_view label, std::string_view words);

  /// The same for prose, which is wrapped.
  void explain(std::string_view label, std::string_view prose);

  [[nodiscard]] std::string json() const;
  [[nodiscard]] const std::string& summary() const { return summary_; }

 private:
  std::vector<std::pair<std::string, value>> values_;
  std::string summary_;
};

/// Such as "1,000,000".
std::string grouped(std::int64_t count);
/// Such as "1 rank" or "2 ranks".
std::string counted(std::int64_t count, std::string_view noun);
/// Such as "12.3 ms".
std::string duration(double seconds);
/// One line of valid UTF-8, whatever the bytes are.
std::string printable(std::string_view bytes);

}  // namespace program
