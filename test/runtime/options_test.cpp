#include <sparloom/runtime/options.hpp>

#include <string>
#include <vector>

#include "support/catch.hpp"

namespace {

namespace sl = sparloom;

struct both_options {
  sl::solve_options solve;
  sl::amg_options amg;
  sl::adaptive_options adaptive;

  void set(const std::string& assignment) { sl::set_option(assignment, solve, amg, adaptive); }

  [[nodiscard]] std::vector<std::string> assignments() const {
    std::vector<std::string> all;
    for (const auto& table :
         {sl::describe_options(solve), sl::describe_options(amg), sl::describe_options(adaptive)}) {
      for (const sl::option_description& o : table) all.push_back(o.key + "=" + o.value);
    }
    return all;
  }
};

both_options all_changed() {
  both_options o;
  for (const char* assignment :
       {"rtol=1.2345678901234567e-11", "max_iterations=77", "fixed_steps=25", "restart=12",
        "family=classical", "strength=0.3", "splitting=hmis", "aggressive_levels=2", "truncation=6",
        "smoother=l1_jacobi", "sweeps=3", "block_size=5", "coarsest_rows=40", "max_levels=9",
        "precision=full", "sparsify=non-galerkin", "drop_tolerances=0, 0.03,1", "slowest_rate=0.4",
        "window=5"}) {
    o.set(assignment);
  }
  return o;
}

}  // namespace

TEST_CASE("each key sets its own field") {
  const both_options o = all_changed();
  CHECK(o.solve.rtol == 1.2345678901234567e-11);
  CHECK(o.solve.max_iterations == 77);
  CHECK(o.solve.fixed_steps == 25);
  CHECK(o.solve.restart == 12);
  CHECK(o.amg.family == sl::amg_family::classical);
  CHECK(o.amg.strength == 0.3);
  CHECK(o.amg.splitting == sl::amg_splitting::hmis);
  CHECK(o.amg.aggressive_levels == 2);
  CHECK(o.amg.truncation == 6);
  CHECK(o.amg.smoother == sl::amg_smoother::l1_jacobi);
  CHECK(o.amg.sweeps == 3);
  CHECK(o.amg.block_size == 5);
  CHECK(o.amg.coarsest_rows == 40);
  CHECK(o.amg.max_levels == 9);
  CHECK(o.amg.precision == sl::amg_precision::full);
  CHECK(o.amg.sparsify == sl::amg_sparsify::non_galerkin);
  CHECK(o.amg.drop_tolerances == std::vector{0.0, 0.03, 1.0});
  CHECK(o.adaptive.slowest_rate == 0.4);
  CHECK(o.adaptive.window == 5);
}

TEST_CASE("described values read back exactly") {
  both_options o;
  const std::vector<std::string> defaults = o.assignments();
  for (const std::string& assignment : all_changed().assignments()) o.set(assignment);
  CHECK(o.assignments() == all_changed().assignments());
  CHECK(o.solve.rtol == 1.2345678901234567e-11);

  for (const std::string& assignment : defaults) o.set(assignment);
  CHECK(o.assignments() == defaults);
  CHECK_FALSE(o.solve.fixed_steps.has_value());
  CHECK_FALSE(o.amg.strength.has_value());
}

TEST_CASE("a flag takes PETSc's spellings") {
  both_options o;
  for (const auto& [no, yes] : {std::pair{"0", "1"}, {"no", "YES"}, {"Off", "on"}}) {
    o.set(std::string("agglomerate=") + no);
    CHECK_FALSE(o.amg.agglomerate);
    o.set(std::string("agglomerate=") + yes);
    CHECK(o.amg.agglomerate);
  }
  CHECK_THROWS_WITH(o.set("agglomerate=2"), ContainsSubstring("agglomerate"));
}

TEST_CASE("options read as people type them") {
  both_options o;
  o.set(" Max-Iterations = 2e3\r\n");
  o.set("SMOOTHER=Symmetric-Gauss-Seidel");
  o.set("strength=+.5");
  CHECK(o.solve.max_iterations == 2000);
  CHECK(o.amg.smoother == sl::amg_smoother::symmetric_gauss_seidel);
  CHECK(o.amg.strength == 0.5);
}

TEST_CASE("bad text is refused with its cause, and changes nothing") {
  const auto [assignment, cause] = GENERATE(table<std::string, std::string>({
      {"strenght=0.5", "unknown option 'strenght'; did you mean 'strength'?"},
      {"family=clasical", "unknown family 'clasical'; did you mean 'classical'?"},
      {"rtol", "not of the form key=value"},
      {"", "not of the form key=value"},
      {"=1", "unknown option ''"},
      {"rtol=", "rtol must be a number from 0 up, not \"\""},
      {"rtol=-1", "from 0 up"},
      {"rtol=nan", "from 0 up"},
      {"rtol=inf", "from 0 up"},
      {"rtol=1e999", "from 0 up"},
      {"rtol=0,5", "not \"0,5\""},
      {"strength=1.5", "strength must be a number from 0 to 1, or automatic"},
      {"max_iterations=2.5", "a whole number"},
      {"max_iterations=2147483648", "a whole number from 0 to 2147483647"},
      {"max_levels=0", "from 1"},
      {"drop_tolerances=0.1,-1", "from 0 up, not \"-1\""},
      {"drop_tolerances=0.1,", "from 0 up, not \"\""},
      {"sweeps=3x", "not \"3x\""},
      {"family=\xff\n\x1b", "'\\xff\\x0a\\x1b'"},
  }));
  both_options o = all_changed();
  CHECK_THROWS_WITH(o.set(assignment), ContainsSubstring(cause));
  CHECK(o.assignments() == all_changed().assignments());
}

TEST_CASE("a struct takes only its own keys") {
  sl::solve_options solve;
  CHECK_THROWS_AS(sl::set_option("sweeps=2", solve), sl::error);
  sl::set_option("rtol=0.25", solve);
  CHECK(solve.rtol == 0.25);
}
