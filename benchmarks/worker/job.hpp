#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>

namespace bench {

using json = nlohmann::json;

/// Collective. The request has a "problem" and a list of "contenders", each an object of options.
/// The answer is a list with the figures of each contender.
using job = json (*)(const json& request);

inline std::map<std::string, job>& jobs() {
  static std::map<std::string, job> known;
  return known;
}

/// A global of this type gives a job to every worker that its file is linked into.
struct registration {
  registration(const std::string& name, job run) { jobs()[name] = run; }
};

}  // namespace bench
