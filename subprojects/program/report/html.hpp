#pragma once

// The parts of a web page that needs no script and no other file. Everything is local. Each
// function takes plain text and returns markup, unless it says that it takes markup.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace program::html {

/// Any bytes, as one line of text.
std::string text(std::string_view bytes);

std::string paragraph(std::string_view words);
std::string preformatted(std::string_view lines);

/// The first row is the head.
std::string table(const std::vector<std::vector<std::string>>& rows);

/// A bar for each name, as long as its seconds.
std::string time_bars(const std::vector<std::pair<std::string, double>>& times);

/// These two take the `markup` of their contents.
std::string section(std::string_view id, std::string_view heading, std::string_view markup);
std::string page(std::string_view title, std::string_view markup);

}  // namespace program::html
