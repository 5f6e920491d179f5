#include "html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "report.hpp"

namespace program::html {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1c2430; --faint: #5b6675; --rule: #d9dee5;
        --paper: #fff; --data: #1d5fb4; --mark: #b4460f; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --faint: #9aa5b4; --rule: #38414d; --paper: #14181e; --data: #6fb0ff;
          --mark: #ffa062; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 72rem; margin: 1.5rem auto; padding: 0 1rem; }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr));
       gap: 0 2.5rem; }
h1 { font-size: 1.5rem; margin: 0; overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; border-bottom: 1px solid var(--rule); }
section { overflow-x: auto; }
main > p, #levels, #summary { grid-column: 1 / -1; }
section p { color: var(--faint); }
pre { font-size: 13px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .15rem .6rem; text-align: right; white-space: nowrap; }
th { color: var(--faint); font-weight: normal; }
td.bar { width: 100%; }
td.bar div { height: 1rem; min-width: 1px; background: var(--data); }
svg { width: 100%; max-width: 34rem; font-size: 13px; }
svg text { fill: var(--faint); }
.rule { fill: none; stroke: var(--rule); }
.curve { fill: none; stroke: var(--data); stroke-width: 2; stroke-linejoin: round; }
.goal { stroke: var(--mark); stroke-dasharray: 5 4; }
.mark { fill: var(--mark); }
.cells { fill: var(--data); shape-rendering: crispEdges; }
)";

}  // namespace

std::string text(std::string_view bytes) {
  std::string escaped;
  for (const char c : printable(bytes)) {
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{c}) : std::string{c};
  }
  return escaped;
}

std::string paragraph(std::string_view words) { return fmt::format("<p>{}</p>\n", text(words)); }

std::string preformatted(std::string_view lines) {
  std::string markup = "<pre>";
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    markup += text(line) + "\n";
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return markup + "</pre>\n";
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::string markup = "<table>\n";
  for (const auto& row : rows) {
    markup += "<tr>";
    for (const std::string& cell : row) {
      markup += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", text(cell));
    }
    markup += "</tr>\n";
  }
  return markup + "</table>\n";
}

std::string time_bars(const std::vector<std::pair<std::string, double>>& times) {
  double longest = std::numeric_limits<double>::min();
  for (const auto& time : times) longest = std::max(longest, time.second);
  std::string markup = "<table>\n";
  for (const auto& [name, seconds] : times) {
    markup += fmt::format(
        "<tr><th>{}</th><td>{}</td><td class='bar'><div style='width:{:.1f}%'></div></td></tr>\n",
        text(name), duration(seconds), 100 * seconds / longest);
  }
  return markup + "</table>\n";
}

std::string section(std::string_view id, std::string_view heading, std::string_view markup) {
  return fmt::format("<section id='{}'>\n<h2>{}</h2>\n{}</section>\n", text(id), text(heading),
                     markup);
}

std::string page(std::string_view title, std::string_view markup) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="generator" content="sparloom {0}">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{1}</title>
<style>{2}</style>
</head>
<body>
<h1>{1}</h1>
<main>
{3}</main>
</body>
</html>
)",
                     SPARLOOM_VERSION, text(title), style, markup);
}

}  // namespace program::html
