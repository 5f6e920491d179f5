#pragma once

// The definition of `pc::field_split`. It takes off one field at a time, the constraints first.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/pc/detail/field_split/fields.hpp>
#include <sparloom/pc/detail/field_split/schur.hpp>
#include <sparloom/pc/field_split.hpp>

namespace sparloom {
namespace detail {

/// Collective. Whether B D⁻¹ Bᵀ adds to C, as in a stabilised saddle point of either sign
/// convention. In a definite matrix it takes from C.
template <Scalar T>
bool coupling_stabilises(const two_blocks<T>& k) {
  const vector_space<T> dual(k.c);
  const buffer<T> q = dual.random();
  buffer<T> u = applied<T>(k.bt.matrix(), q);
  vector_space(k.a).scale(inverse_diagonal(k.a), u, u);
  const auto coupling = dual.dot(q, applied<T>(k.b.matrix(), u));
  const auto own = dual.dot(q, applied<T>(k.c.matrix(), q));
  return std::abs(own - coupling) > 1.001 * std::abs(own);
}

/// Collective. The operator that gives (u, p) from the residual (f, g). `kind` is not automatic.
template <Scalar T>
any_operator<T> block_preconditioner(const two_blocks<T>& k, pc::split_kind kind,
                                     const any_operator<T>& a_inverse,
                                     const any_operator<T>& s_inverse) {
  std::optional<basic_matrix<T>> bt;
  std::optional<basic_matrix<T>> b;
  if (kind != pc::split_kind::diagonal) bt = k.bt.matrix();
  if (kind == pc::split_kind::schur) b = k.b.matrix();
  const vector_space<T> primal(k.a);
  const vector_space<T> dual(k.c);
  auto solve = [=, first = k.first, second = k.second, f = primal.zeros(), u = primal.zeros(),
                g = dual.zeros(), p = dual.zeros()](std::span<const T> r, std::span<T> z) mutable {
    first.gather(r.data(), f);
    second.gather(r.data(), g);
    if (b) {  // g −= B A⁻¹ f
      a_inverse.apply(f, u, unchecked);
      b->apply(u, p, unchecked);
      dual.update(-1, p, 1, g);
    }
    s_inverse.apply(g, p, unchecked);
    if (bt) {  // f −= Bᵀ p
      bt->apply(p, u, unchecked);
      primal.update(-1, u, 1, f);
    }
    a_inverse.apply(f, u, unchecked);
    first.scatter(u, z.data());
    second.scatter(p, z.data());
  };
  return {primal.team(), primal.size() + dual.size(), std::move(solve),
          joint_traits(!bt, {a_inverse.traits(), s_inverse.traits()})};
}

/// Its functions are collective.
template <Scalar T>
class field_splitter {
 public:
  /// Borrows `options`.
  explicit field_splitter(const pc::field_split<T>& options) : options_(options) {}

  /// `fields` are those that `k` has, in the order of `fields_in_order`, and at least two.
  // NOLINTNEXTLINE(misc-no-recursion): once for each field
  [[nodiscard]] named_operator<T> split(const setup_matrix<T>& k, const setup_context<T>& context,
                                        std::span<const split_field> fields) const {
    const split_field& last = fields.back();
    const std::span<const split_field> others = fields.first(fields.size() - 1);
    const two_blocks<T> blocks(k, context.fields, last.number);
    const by how = approximation(blocks, context, fields);

    setup_context<T> inner = restricted(context, blocks.first, how != by::none);
    if (how == by::exact) inner.schur = context.schur;
    const auto has_own_solver = [&](const split_field& f) { return f.constraint || solver_of(f); };
    named_operator<T> a;
    if (others.size() > 1 && (how == by::none || std::ranges::any_of(others, has_own_solver))) {
      a = split(blocks.a, inner, others);
      a.name = "(" + a.name + ")";
    } else {
      as_components(inner.fields, others);
      a = solved(k.team(), others[0],
                 [&] { return block_solver(solver_of(others[0]), blocks.a, inner); });
    }
    const named_operator<T> s =
        solved(k.team(), last, [&] { return second_inverse(blocks, a.op, how, context, last); });

    pc::split_kind kind = options_.kind;
    if (kind == pc::split_kind::automatic) kind = pc::split_kind::triangular;
    const any_operator<T> m = block_preconditioner(blocks, kind, a.op, s.op);
    constexpr std::array shapes{"", "block diagonal", "block triangular", "block LU"};
    state_of(m)->info.description =
        text(shapes.at(static_cast<int>(kind)), ": ", a.name, "; ", s.name);
    return {m, state_of(m)->info.description};
  }

 private:
  using by = pc::schur_approximation;

  [[nodiscard]] factory<T> solver_of(const split_field& f) const {
    return f.number < std::ssize(options_.blocks) ? options_.blocks[f.number] : factory<T>();
  }

  /// `build()`, whose errors count rows within the block, and so must say which block it is.
  template <class Build>
  static named_operator<T> solved(const any_team& team, const split_field& f, const Build& build) {
    sync_errors(team);
    try {
      return collectively(team, build);
    } catch (const agreed_error& cause) {
      throw error(text("in the block of field ", f.number, ": ", cause.what()));
    }
  }

  /// The option is for the pressure; a border around a saddle point is still formed exactly.
  [[nodiscard]] by approximation(const two_blocks<T>& k, const setup_context<T>& context,
                                 std::span<const split_field> fields) const {
    const split_field& last = fields.back();
    const bool few = last.rows <= most_border_rows;
    if (few && fields[fields.size() - 2].constraint) return by::exact;
    const bool given = on_any_rank(k.c.team(), context.schur.has_value());
    if (options_.schur == by::given || (options_.schur == by::automatic && given)) {
      check_schur(k.c, context.schur, last);
      return by::given;
    }
    if (options_.schur == by::none && last.constraint &&
        on_any_rank(k.c.team(), std::ranges::count(k.c.diagonal(), T{}) > 0)) {
      fail("the block of field ", last.number, " has zeros on its diagonal, so it needs an ",
           "approximation of the Schur complement");
    }
    if (options_.schur != by::automatic) return options_.schur;
    if (last.constraint) return few ? by::exact : by::automatic;
    const bool wanted = options_.kind == pc::split_kind::schur || coupling_stabilises(k);
    return wanted ? by::automatic : by::none;
  }

  [[nodiscard]] named_operator<T> second_inverse(const two_blocks<T>& k,
                                                 const any_operator<T>& a_inverse, by how,
                                                 const setup_context<T>& context,
                                                 const split_field& last) const {
    if (how == by::none) return block_solver(solver_of(last), k.c);
    schur_complement<T> s(k, a_inverse, solver_of(last));
    named_operator<T> inverse = s.inverse(how, context.schur);
    if (options_.kind == pc::split_kind::diagonal) {
      inverse.op =
          weighted_sum(vector_space(k.c), s.sign_of(inverse.op) * usual_sign(k.a), inverse.op);
    }
    return inverse;
  }

  const pc::field_split<T>& options_;
};

}  // namespace detail

template <Scalar T>
any_operator<T> pc::field_split<T>::build(const setup_matrix<T>& a,
                                          const setup_context<T>& context) const {
  return collectively(a.team(), [&] {
    check_options(a.team(), *this);
    detail::check_square_owners(a, "a field split");
    const setup_context<T> known = detail::with_fields(a, context);
    const std::vector<detail::split_field> fields = detail::fields_in_order(a, known.fields);
    detail::check_blocks(a.team(), blocks, fields);
    return detail::field_splitter<T>(*this).split(a, known, fields).op;
  });
}

}  // namespace sparloom
