#include "report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <sparloom/core/messages.hpp>

namespace program {

void report::say(std::string_view label, std::string_view words) {
  summary_ += fmt::format("{:<13}{}\n", label, printable(words));
}

void report::explain(std::string_view label, std::string_view prose) {
  constexpr std::size_t width = 80;
  while (!prose.empty()) {
    const std::size_t length =
        prose.size() <= width ? prose.size() : std::min(prose.rfind(' ', width), prose.size());
    say(std::exchange(label, ""), prose.substr(0, length));
    prose.remove_prefix(std::min(length + 1, prose.size()));
  }
}

std::string report::json() const {
  using nlohmann::ordered_json;
  ordered_json object = ordered_json::object();
  for (const auto& [path, content] : values_) {
    object[ordered_json::json_pointer("/" + path)] =
        std::visit([](const auto& v) { return ordered_json(v); }, content);
  }
  return object.dump(2, ' ', false, ordered_json::error_handler_t::replace) + "\n";
}

std::string grouped(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.1f} ms", seconds * 1e3);
  return fmt::format("{:.1f} us", seconds * 1e6);
}

std::string printable(std::string_view bytes) { return sparloom::printable(bytes); }

}  // namespace program
