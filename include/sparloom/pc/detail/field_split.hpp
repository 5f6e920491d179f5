#pragma once

// The definition of `pc::field_split`. It takes off one field at a time, the constraints first.

#include <algorithm>
#include <array>
#include <memory>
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
  vector_space(k.a).scale(inverse_diagonal(k.a), u);
  const auto coupling = dual.dot(q, applied<T>(k.b.matrix(), u));
  const auto own = dual.dot(q, applied<T>(k.c.matrix(), q));
  return std::abs(own - coupling) > 1.001 * std::abs(own);
}

/// (u, p) from the residual (f, g). The couplings that are left out are empty.
template <Scalar T>
struct block_inverse {
  row_subset first;
  row_subset second;
  any_operator<T> a_inverse;
  any_operator<T> s_inverse;
  any_operator<T> b{};
  any_operator<T> bt{};
};

/// Local.
template <Scalar T>
any_operator<T> block_preconditioner(const block_inverse<T>& parts) {
  const auto k = std::make_shared<const block_inverse<T>>(parts);
  const any_team& team = k->a_inverse.team();
  const vector_kernels<T> primal(k->a_inverse.local_rows(), team.threads());
  const vector_kernels<T> dual(k->s_inverse.local_rows(), team.threads());
  const auto zeros = [](const vector_kernels<T>& like) { return like.loops.template make<T>(); };
  auto solve = [=, f = zeros(primal), u = zeros(primal), g = zeros(dual), p = zeros(dual)](
                   const T* r, T* z) mutable {
    constexpr real_t<T> one = 1;
    k->first.gather(r, f.data());
    k->second.gather(r, g.data());
    if (k->b) {  // g −= B A⁻¹ f
      k->a_inverse.apply(f, u, unchecked);
      k->b.apply(u, p, unchecked);
      dual.axpby(-one, p.data(), one, g.data());
    }
    k->s_inverse.apply(g, p, unchecked);
    if (k->bt) {  // f −= Bᵀ p
      k->bt.apply(p, u, unchecked);
      primal.axpby(-one, u.data(), one, f.data());
    }
    if (k->bt || !k->b) k->a_inverse.apply(f, u, unchecked);
    k->first.scatter(u.data(), z);
    k->second.scatter(p.data(), z);
  };
  const local_index n = k->a_inverse.local_rows() + k->s_inverse.local_rows();
  return operator_by<T>(
      team, n, n, joint_traits(!k->b && !k->bt, {k->a_inverse.traits(), k->s_inverse.traits()}),
      std::move(solve), [k] {
        block_inverse<T> other = *k;
        std::swap(other.b, other.bt);
        for (any_operator<T>* part : {&other.a_inverse, &other.s_inverse, &other.b, &other.bt})
          *part = part->adjoint();
        return block_preconditioner(other);
      });
}

/// Its functions are collective.
template <Scalar T>
class field_splitter {
 public:
  /// Borrows `options`.
  explicit field_splitter(const pc::field_split<T>& options) : options_(options) {}

  /// `fields` are those that `k` has, in the order of `fields_in_order`, and at least two.
  [[nodiscard]] named_operator<T> split(const setup_matrix<T>& k, const setup_context<T>& context,
                                        std::span<const split_field> fields) const {
    const split_field& last = fields.back();
    const std::span<const split_field> others = fields.first(fields.size() - 1);
    const two_blocks<T> blocks(k, context.fields, last.number);
    const by how = approximation(blocks, context, fields);

    // Without a Schur complement, the coordinates must be those of a vector with just these rows.
    const bool primal =
        how != by::none || sum_all(k.team(), context.coordinates.values.size()) == blocks.a.rows();
    setup_context<T> inner = restricted(context, blocks.first, primal);
    if (how == by::exact) inner.schur = context.schur;
    // The components of one vector are equally many.
    const auto has_own_solver = [&](const split_field& f) {
      return f.constraint || solver_of(f) || (context.nodes.empty() && f.rows != others[0].rows);
    };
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
    block_inverse<T> parts{blocks.first, blocks.second, a.op, s.op};
    if (kind != pc::split_kind::diagonal) parts.bt = blocks.bt.matrix();
    if (kind == pc::split_kind::schur) parts.b = blocks.b.matrix();
    const any_operator<T> m = block_preconditioner(parts);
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
    named_operator<T> inverse = s.inverse(how, context);
    if (options_.kind == pc::split_kind::diagonal) {
      inverse.op = weighted_sum(s.sign_of(inverse.op) * usual_sign(k.a), inverse.op);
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
