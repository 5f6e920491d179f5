#pragma once

#include <filesystem>
#include <optional>

namespace test {

/// The file or folder `relative` under $SPARLOOM_SHARED. Without that folder it returns nothing,
/// and the run counts as skipped unless it fails. Throws if the folder is there but lacks the file.
std::optional<std::filesystem::path> shared_file(const std::filesystem::path& relative);

}  // namespace test
