#include "charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "html.hpp"
#include "report.hpp"

namespace program::html {
namespace {

// Every chart has this width and these margins.
constexpr double width = 520;
constexpr double left = 76;
constexpr double right = 496;
constexpr double top = 12;

std::string svg(double height, std::string_view description, std::string_view markup) {
  return fmt::format("<svg viewBox='0 0 {} {}' role='img' aria-label='{}'>\n{}</svg>\n", width,
                     height, text(description), markup);
}

std::string label(double x, double y, std::string_view anchor, std::string_view words) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' dy='.35em' text-anchor='{}'>{}</text>\n", x, y,
                     anchor, text(words));
}

std::string axis_titles(double bottom, std::string_view down, std::string_view across) {
  return label((left + right) / 2, bottom + 32, "middle", across) + "<g transform='rotate(-90)'>" +
         label(-(top + bottom) / 2, 10, "middle", down) + "</g>\n";
}

std::string line(std::string_view kind, double x1, double y1, double x2, double y2) {
  return fmt::format("<path class='{}' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>\n", kind, x1, y1, x2, y2);
}

/// The least of 1, 2, 5, 10, 20, ... that cuts `length` into at most seven parts.
std::int64_t tick_step(std::int64_t length) {
  for (std::int64_t decade = 1;; decade *= 10) {
    for (const std::int64_t step : {decade, 2 * decade, 5 * decade}) {
      if (length <= 7 * step) return step;
    }
  }
}

bool has_logarithm(double value) { return std::isfinite(value) && value > 0; }

/// At most about `most` of the points, spread evenly, and the last.
std::vector<residual_at> thinned(const std::vector<residual_at>& points, std::size_t most) {
  std::vector<residual_at> kept;
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (k % (points.size() / most + 1) == 0 || k + 1 == points.size()) kept.push_back(points[k]);
  }
  return kept;
}

}  // namespace

std::string convergence_chart(std::vector<residual_at> history, double goal, residual_at result) {
  constexpr double bottom = 272;
  constexpr std::size_t most_points = 2000;
  std::erase_if(history, [](const residual_at& at) { return !has_logarithm(at.residual); });
  std::int64_t lowest = -1;
  std::int64_t highest = 0;
  const auto make_room = [&](double value) {
    if (!has_logarithm(value)) return;
    lowest = std::min<std::int64_t>(lowest, std::llround(std::floor(std::log10(value))));
    highest = std::max<std::int64_t>(highest, std::llround(std::ceil(std::log10(value))));
  };
  make_room(goal);
  make_room(result.residual);
  for (const residual_at& at : history) make_room(at.residual);

  const int last = std::max(result.iteration, 1);
  const auto x = [&](double iteration) { return left + (right - left) * iteration / last; };
  const auto y = [&](double power) {
    return top + (bottom - top) * (highest - power) / (highest - lowest);
  };

  std::string markup = axis_titles(bottom, "relative residual", "iteration");
  for (auto power = highest; power >= lowest; power -= tick_step(highest - lowest)) {
    markup += line("rule", left, y(power), right, y(power));
    markup += label(left - 6, y(power), "end", power == 0 ? "1" : fmt::format("1e{}", power));
  }
  for (std::int64_t k = 0; k <= last; k += tick_step(last)) {
    markup +=
        line("rule", x(k), top, x(k), bottom) + label(x(k), bottom + 13, "middle", grouped(k));
  }
  if (has_logarithm(goal)) {
    markup += line("goal", left, y(std::log10(goal)), right, y(std::log10(goal)));
  }
  markup += "<polyline class='curve' points='";
  for (const auto [k, residual] : thinned(history, most_points)) {
    markup += fmt::format("{:.1f},{:.1f} ", x(k), y(std::log10(residual)));
  }
  markup += "'/>\n";
  if (has_logarithm(result.residual)) {
    markup += fmt::format("<circle class='mark' cx='{:.1f}' cy='{:.1f}' r='4'/>\n",
                          x(result.iteration), y(std::log10(result.residual)));
  }
  return svg(bottom + 44, "The residual at each iteration", markup);
}

heat_map::heat_map(std::int64_t extent, std::int64_t most_cells)
    : extent(std::max<std::int64_t>(extent, 1)),
      cell((this->extent - 1) / most_cells + 1),
      side((this->extent - 1) / cell + 1),
      counts(side * side) {}

std::string heat_chart(const heat_map& map, std::string_view down, std::string_view across,
                       std::string_view unit) {
  constexpr double bottom = top + right - left;
  constexpr int shades = 5;
  const std::int64_t most = std::ranges::max(map.counts);
  std::int64_t least = most;
  for (const std::int64_t count : map.counts) least = count > 0 ? std::min(least, count) : least;

  std::array<std::string, shades> cells;
  for (std::int64_t k = 0; k < std::ssize(map.counts); ++k) {
    if (map.counts[k] == 0) continue;
    const double paler =
        least == most ? 0 : std::log(1.0 * most / map.counts[k]) / std::log(1.0 * most / least);
    cells[std::lround(paler * (shades - 1))] +=
        fmt::format("M{} {}h1v1h-1z", k % map.side, k / map.side);
  }

  std::string markup = axis_titles(bottom, down, across);
  const double legend = bottom + 58;
  for (int shade = 0; shade < shades; ++shade) {
    const double opacity = 1 - 0.18 * shade;
    markup += fmt::format(
        "<path class='cells' opacity='{:.2f}' transform='translate({} {}) scale({})' d='{}'/>\n",
        opacity, left, top, (right - left) / map.side, cells[shade]);
    if (most == 0 || (least == most && shade > 0)) continue;
    markup +=
        fmt::format("<rect class='cells' opacity='{:.2f}' x='{}' y='{}' width='20' height='12'/>\n",
                    opacity, 260 - 20 * shade, legend - 6);
  }
  if (least < most) markup += label(174, legend, "end", grouped(least));
  if (most > 0) markup += label(286, legend, "start", counted(most, unit) + " in a cell");

  markup += fmt::format("<rect class='rule' x='{0}' y='{1}' width='{2}' height='{2}'/>\n", left,
                        top, right - left);
  const std::int64_t step = tick_step(map.extent);
  for (std::int64_t i = 0; i < map.extent; i += step) {
    const double along = (right - left) * (i + 0.5) / (1.0 * map.side * map.cell);
    const std::string number = step < 100000 ? grouped(i) : fmt::format("{:g}M", i / 1e6);
    markup += label(left - 6, top + along, "end", number);
    markup += label(left + along, bottom + 13, "middle", number);
  }
  return svg(legend + 12, fmt::format("{}s by {} and {}", unit, down, across), markup);
}

}  // namespace program::html
