#pragma once

// All that text can say about a `solver`, for programs and other languages. It needs no MPI.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/automatic/solve.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/registry.hpp>
#include <sparloom/runtime/options.hpp>

namespace sparloom {

/// The options of a `solver` and of its solves, set by `key=value`. docs/choosing.md lists the
/// keys. All functions are local and borrow nothing.
struct solver_settings {
  std::string solver = "automatic";          ///< or a Krylov method
  std::string preconditioner = "automatic";  ///< or a type of the standard `registry`
  std::string nullspace = "automatic";       ///< or "none"
  std::vector<std::string> nested{};         ///< the assignments whose keys begin with "pc."
  bool direct = true;
  bool adaptive = false;
  int history = 0;
  solve_options solve{};
  amg_options amg{};
  adaptive_options limits{};

  /// Applies "key=value". Throws `error` as `set_option` does, but leaves names and the keys of
  /// `nested` to `for_scalar`.
  void set(std::string_view assignment) {
    if (detail::split_assignment(assignment).first.starts_with("pc.")) {
      nested.emplace_back(assignment);
      return;
    }
    detail::assign(assignment, fields());
  }

  /// Every key but the nested ones, with its default.
  static std::vector<option_description> describe() {
    solver_settings usual;
    return detail::described(usual.fields());
  }

  /// What a `solver<T>` takes, with an empty context. Throws `error` for a name or a nested key
  /// that stands for nothing.
  template <Scalar T>
  [[nodiscard]] solver_options<T> for_scalar() const {
    solver_options<T> options{.method = method(), .amg = amg, .direct = direct};
    options.history = history;
    if (adaptive) options.adaptive = limits;
    name_preconditioner(options);
    options.find_nullspace =
        choose<bool>(nullspace, {{"automatic", true}, {"none", false}}, "nullspace");
    return options;
  }

 private:
  /// They borrow from this.
  std::vector<detail::option_field> fields() {
    detail::field_table table{detail::fields_of(solve, amg, limits)};
    const auto name = [&](std::string_view key, std::string& field, const char* accepts,
                          std::string_view meaning) {
      const auto assign = [&field](std::string_view given) { field = detail::listed_name(given); };
      table.fields.push_back({key, meaning, accepts, field, assign});
    };
    name("solver", solver, "automatic, or a name such as cg or gmres", "the Krylov method");
    name("preconditioner", preconditioner, "automatic, or a type such as amg, ilu or direct",
         "the preconditioner");
    name("nullspace", nullspace, "automatic, none", "whether to look for floating components");
    table.flag("direct", direct, "whether the automatic choice may factor the matrix");
    table.flag("adaptive", adaptive, "restore sparsified levels while convergence is slow");
    table.number("history", history, {0, 32}, "the earlier solutions from which a solve starts");
    return std::move(table.fields);
  }

  [[nodiscard]] std::optional<krylov_method> method() const {
    using enum krylov_method;
    return choose<std::optional<krylov_method>>(solver,
                                                {{"automatic", std::nullopt},
                                                 {"cg", cg},
                                                 {"flexible-cg", flexible_cg},
                                                 {"single-reduction-cg", single_reduction_cg},
                                                 {"pipelined-cg", pipelined_cg},
                                                 {"minres", minres},
                                                 {"gmres", gmres},
                                                 {"bicgstab", bicgstab},
                                                 {"richardson", richardson}},
                                                "solver");
  }

  /// Sets the preconditioner that `preconditioner` or `pc.type` names, if either does.
  template <Scalar T>
  void name_preconditioner(solver_options<T>& options) const {
    option_tree tree;
    if (preconditioner != "automatic") tree.set("pc.type=" + preconditioner);
    if (amg.sweeps && preconditioner == "chebyshev")
      tree.set(detail::text("pc.degree=", *amg.sweeps));
    if (amg.sweeps && (preconditioner.ends_with("jacobi") || preconditioner.ends_with("seidel")))
      tree.set(detail::text("pc.sweeps=", *amg.sweeps));
    for (const std::string& setting : nested) tree.set(setting);
    const option_tree keys = tree.subtree("pc");
    if (keys.empty()) return;
    const auto types = registry<T>::standard();
    if (preconditioner != "automatic") types.require_type(preconditioner, "preconditioner");
    options.preconditioner = types.make(keys);
    options.preconditioner_name = keys.take("type").value_or("");
    if (options.preconditioner_name != "amg") return;
    pc::amg<T> outermost{amg, types.nested(keys, "smoother"), types.nested(keys, "coarse")};
    keys.read(outermost);
    options.preconditioner = outermost;
  }
};

}  // namespace sparloom
