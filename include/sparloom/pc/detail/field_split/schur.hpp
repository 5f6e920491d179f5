#pragma once

// Approximate inverses of S = C − B A⁻¹ Bᵀ. With D the diagonal of A, they are made of
//
//     L = C − B D⁻¹ Bᵀ,   which is like a Laplacian, and
//     M = C − diag(B D⁻¹ Bᵀ),   which is like the mass matrix over the viscosity.
//
// For A = σ − ν Δ the symbol of S⁻¹ is ν + σ / |ξ|², so S⁻¹ ≈ α M⁻¹ + β L⁻¹. A rough and a smooth
// vector give α and β. Stokes flow has β ≈ 0 and Darcy flow α ≈ 0; time steps and long channels
// need both terms.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/blocks/block_solver.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/pc/detail/field_split/saddle_point.hpp>
#include <sparloom/pc/field_split.hpp>

namespace sparloom::detail {

/// A matrix cut into [A Bᵀ; B C]. Bᵀ names the upper right block, whatever it holds.
template <Scalar T>
struct two_blocks {
  /// Collective. C has the rows whose field is `last`.
  two_blocks(const setup_matrix<T>& k, const std::vector<int>& fields, int last)
      : first(k.local_rows(), k.team().threads(), [&](local_index i) { return fields[i] != last; }),
        second(k.local_rows(), k.team().threads(),
               [&](local_index i) { return fields[i] == last; }),
        a(k.submatrix(first.rows(), first.rows())),
        bt(k.submatrix(first.rows(), second.rows())),
        b(k.submatrix(second.rows(), first.rows())),
        c(k.submatrix(second.rows(), second.rows())) {}

  row_subset first;
  row_subset second;
  setup_matrix<T> a;
  setup_matrix<T> bt;
  setup_matrix<T> b;
  setup_matrix<T> c;
};

/// Collective. Whether B Bᵀ has over 200 terms for each entry of `bt`, as where one unknown is in
/// most constraints, and over 10⁸ in all.
template <Scalar T>
bool fills_in(const setup_matrix<T>& bt) {
  const vector_space<T> rows(bt);
  const double terms = rows.sum([&](local_index i) { return std::pow(bt.row(i).size(), 2); });
  return terms > std::max(1e8, 200 * rows.sum([&](local_index i) { return bt.row(i).size(); }));
}

/// Collective. diag(X Y), without the rest of it.
template <Scalar T>
buffer<T> diagonal_of_product(const setup_matrix<T>& x, const setup_matrix<T>& y) {
  const csr_rows<T> left = x.to_rows();
  const csr_rows<T> right = y.adjoint().to_rows();
  return vector_space(x).of([&](local_index i) {
    T sum{};
    for (entry_index k = left.offsets[i], l = right.offsets[i]; k < left.offsets[i + 1]; ++k) {
      while (l < right.offsets[i + 1] && right.columns[l] < left.columns[k]) ++l;
      if (l < right.offsets[i + 1] && right.columns[l] == left.columns[k])
        sum += left.values[k] * conjugate(right.values[l]);
    }
    return sum;
  });
}

/// Collective. 1 in the rows of the `fields` whose block of `a` is like a mass matrix, and 0 in
/// those of the fields like a Laplacian, if there are both: Darcy's fluxes beside displacements.
template <Scalar T>
std::optional<buffer<T>> fluxes(const setup_matrix<T>& a, const std::vector<int>& fields) {
  std::array<std::int64_t, pc::field_split<T>::most_fields> balanced{};  // by a majority of a fifth
  const buffer<T>& row_sums = state_of(a).norms().row_sum;
  for (local_index i = 0; i < a.local_rows(); ++i)
    balanced[fields[i]] += std::abs(row_sums[i]) < 0.01 * a.l1_norms()[i] ? 4 : -1;
  sum_each(a.team(), balanced);
  if (std::ranges::min(balanced) >= 0 || std::ranges::max(balanced) <= 0) return std::nullopt;
  return vector_space(a).of([&](local_index i) { return balanced[fields[i]] < 0 ? 1.0F : 0.0F; });
}

/// Its functions are collective.
template <Scalar T>
class schur_complement {
 public:
  /// Borrows `k`. `solver` is for the matrices that stand for S, and may be empty.
  schur_complement(const two_blocks<T>& k, any_operator<T> a_inverse, factory<T> solver)
      : k_(k), space_(k.c), a_inverse_(std::move(a_inverse)), solver_(std::move(solver)) {
    const any_operator<T> coupling = chained<T>({k.bt.matrix(), a_inverse_, product_by(k.b)});
    s_ = weighted_sum<T>(1, product_by(k.c), -1, coupling);
  }

  named_operator<T> inverse(pc::schur_approximation how, const setup_context<T>& context) {
    using by = pc::schur_approximation;
    if (how == by::exact) return exact_inverse();
    if (how == by::given) {
      const setup_matrix<T> like = k_.c.with_rows(context.schur.value_or(csr_rows<T>{k_.c.rows()}));
      return fitted(block_solver(solver_, like), probe_of(rough_vector(like)), "the given matrix");
    }
    const setup_matrix<T> right = k_.bt.scaled(inverse_diagonal(k_.a), {});
    std::optional<setup_matrix<T>> coupling;
    if (how != by::diagonal && (how != by::automatic || !fills_in(k_.bt)))
      coupling = k_.b.times(right);
    const std::optional<buffer<T>> exact = fluxes(k_.a, k_.first.of(context.fields));
    const setup_matrix<T> m = mass_like(right, coupling, exact);
    m_ = block_solver(solver_, m);
    rough_ = probe_of(rough_vector(m));
    if (!coupling) return fitted(m_, rough_, "a diagonal");
    const setup_matrix<T> l = k_.c.plus(*coupling, -1);
    l_ = laplacian_solver(solver_, l);
    if (how == by::product) return fitted(l_, rough_, "a product");
    if (how == by::commutator) return least_squares_commutator(l);
    find_smooth_probe(m);
    if (how == by::blend) return best_blend(m, l, false);
    const named_operator<T> simple = best_blend(m, l, true);
    const bool in_doubt = !a_inverse_.symmetric() || (!exact && has_jumps());
    return in_doubt && is_slow(simple.op) ? least_squares_commutator(l) : simple;
  }

  /// The sign of qᴴ S q.
  [[nodiscard]] double sign_of(const any_operator<T>& s_inverse) const {
    const buffer<T> q = space_.random();
    return std::real(space_.dot(q, applied(s_inverse, q))) < 0 ? -1 : 1;
  }

 private:
  struct probe {
    buffer<T> q;
    buffer<T> s;  ///< S q
  };

  /// M, given D⁻¹ Bᵀ and perhaps its product with B. The term of the rows that are `kept` stays
  /// whole.
  [[nodiscard]] setup_matrix<T> mass_like(const setup_matrix<T>& right,
                                          const std::optional<setup_matrix<T>>& coupling,
                                          const std::optional<buffer<T>>& kept) const {
    if (!coupling) return plus_diagonal(k_.c, diagonal_of_product(k_.b, right), -1);
    const auto less_diagonal = [](const setup_matrix<T>& c, const setup_matrix<T>& x) {
      return plus_diagonal(c, buffer<T>(x.diagonal().begin(), x.diagonal().end()), -1);
    };
    if (!kept) return less_diagonal(k_.c, *coupling);
    const setup_matrix<T> exact = k_.b.times(right.scaled(*kept, {}));
    return less_diagonal(k_.c.plus(exact, -1), coupling->plus(exact, -1));
  }

  [[nodiscard]] probe probe_of(buffer<T> q) const {
    buffer<T> s = applied(s_, q);
    return {std::move(q), std::move(s)};
  }

  /// Two steps of inverse iteration on L q = λ diag(M) q. The right sides sum to zero, which keeps
  /// an enclosed flow's constant from growing.
  void find_smooth_probe(const setup_matrix<T>& m) {
    const buffer<T> w = space_.of([d = m.diagonal()](local_index i) { return std::abs(d[i]); });
    const double volume = space_.sum([&](local_index i) { return std::real(w[i]); });
    const auto centre = [&](const buffer<T>& q) {
      const auto mean = static_cast<T>(space_.dot(w, q) / volume);
      centred_ = space_.of([&](local_index i) { return q[i] - mean; });
      source_ = space_.of([&](local_index i) { return w[i] * centred_[i]; });
    };
    centre(rough_.q);
    centre(applied(l_.op, source_));
    smooth_ = probe_of(applied(l_.op, source_));
    centre(smooth_.q);
  }

  /// sᴴ X s / sᴴ q, which is 1 if X = S⁻¹. A constant in X s does not change it.
  [[nodiscard]] double gain(const any_operator<T>& x, const probe& p) const {
    const double ratio = std::real(space_.dot(p.s, applied(x, p.s)) / space_.dot(p.s, p.q));
    return is_finite(ratio) && ratio != 0 ? ratio : 1;
  }

  [[nodiscard]] named_operator<T> fitted(const named_operator<T>& x, const probe& p,
                                         const std::string& what) const {
    return {weighted_sum(1 / gain(x.op, p), x.op), x.name + " on " + what};
  }

  /// qᴴ S q / vᴴ X v
  [[nodiscard]] double quotient(const probe& p, const setup_matrix<T>& x,
                                const buffer<T>& v) const {
    return std::real(space_.dot(p.q, p.s) / space_.dot(v, applied(product_by(x), v)));
  }

  /// α and β solve α qᴴSq / qᴴMq + β qᴴSq / qᴴLq = 1 for both probes. If `thrifty`, a term is left
  /// out where the other alone fits both nearly as well.
  [[nodiscard]] named_operator<T> best_blend(const setup_matrix<T>& m, const setup_matrix<T>& l,
                                             bool thrifty) const {
    const double m_rough = quotient(rough_, m, rough_.q);
    const double m_smooth = quotient(smooth_, m, centred_);

    if (!is_finite(m_smooth) || m_smooth / m_rough >= (thrifty ? 0.55 : 1))
      return fitted(m_, rough_, "a diagonal");
    const double l_rough = quotient(rough_, l, rough_.q);
    const double l_smooth = quotient(smooth_, l, smooth_.q);
    if (l_rough / l_smooth >= (thrifty ? 0.8 : 1)) return fitted(l_, rough_, "a product");
    const double determinant = m_rough * l_smooth - l_rough * m_smooth;
    return fitted({weighted_sum((l_smooth - l_rough) / determinant, m_.op,
                                (m_rough - m_smooth) / determinant, l_.op),
                   m_.name + " on a diagonal plus " + l_.name},
                  rough_, "a product");
  }

  /// −L⁻¹ B D⁻¹ A D⁻¹ Bᵀ L⁻¹. Half of M⁻¹ is added for the modes that only C controls. At jumps it
  /// magnifies the error of L⁻¹, so that takes classical interpolation: 113 iterations for over
  /// 400.
  [[nodiscard]] named_operator<T> least_squares_commutator(const setup_matrix<T>& l) {
    if (!solver_ && a_inverse_.symmetric() && state_of(l_.op)->info.multigrid) {
      l_.op = pc::amg<T>{{.family = amg_family::classical,
                          .smoother = amg_smoother::symmetric_gauss_seidel}}
                  .build(l);
    }
    const any_operator<T> d = diagonal_operator(k_.a.team(), inverse_diagonal(k_.a));
    const any_operator<T> commutator = chained<T>(
        {l_.op, k_.bt.matrix(), d, k_.a.matrix(), d, k_.b.matrix(), l_.op}, a_inverse_.symmetric());
    const bool stabilised = space_.sum([&](local_index i) { return k_.c.l1_norms()[i]; }) > 0;
    return {stabilised ? weighted_sum(-1, commutator, 0.5 / gain(m_.op, rough_), m_.op)
                       : weighted_sum(-1, commutator),
            l_.name + " in a least-squares commutator"};
  }

  /// Whether D varies thirtyfold within one row of B in 500, as beside a weak zone.
  [[nodiscard]] bool has_jumps() const {
    const std::vector<T> d = k_.b.with_ghosts(k_.a.diagonal());
    const auto size = [&](local_index j) { return std::abs(d[j]); };
    const auto jumps = [&](local_index i) {
      if (k_.b.row(i).columns.empty()) return 0;
      const auto [least, most] = std::ranges::minmax(k_.b.row(i).columns, {}, size);
      return size(most) > 30 * size(least) ? 500 : 0;
    };
    return space_.sum(jumps) > static_cast<double>(k_.c.rows());
  }

  /// Whether GMRES on S gains less than a digit in 18 steps from a smooth right side, or two digits
  /// at jumps, where it stalls later. The whole solve then takes over a hundred, and the
  /// commutator's dearer steps pay.
  [[nodiscard]] bool is_slow(const any_operator<T>& x) const {
    return gmres_rate(s_, x, source_, 18) > (a_inverse_.symmetric() ? 0.77 : 0.88);
  }

  [[nodiscard]] named_operator<T> exact_inverse() const {
    const global_index n = k_.c.rows();
    if (n > most_border_rows) {
      fail("the Schur complement has ", n, " rows, and more than ", most_border_rows,
           " are not formed exactly");
    }
    const local_index own = k_.c.local_rows();
    csr_rows<T> rows{.cols = n, .values = std::vector<T>(n * own)};
    for (global_index j = 0; j < n; ++j) {
      const auto unit = [&](local_index i) { return k_.c.global_column(i) == j ? T{1} : T{}; };
      const buffer<T> column = applied(s_, space_.of(unit));
      for (local_index i = 0; i < own; ++i) rows.values[i * n + j] = column[i];
    }
    for (global_index k = 0; k < n * own; ++k) rows.columns.push_back(k % n);
    for (local_index i = 1; i <= own; ++i) rows.offsets.push_back(i * n);
    const factory<T> dense = pc::amg<T>{
        {.block_size = 1, .coarsest_rows = most_border_rows, .precision = amg_precision::full}};
    return {built(solver_ ? solver_ : dense, k_.c.with_rows(rows)), "the exact Schur complement"};
  }

  const two_blocks<T>& k_;
  vector_space<T> space_;
  any_operator<T> a_inverse_;
  factory<T> solver_;
  any_operator<T> s_;
  named_operator<T> m_;  ///< M⁻¹
  named_operator<T> l_;  ///< L⁻¹
  probe rough_;
  probe smooth_;
  buffer<T> centred_;  ///< the smooth q less its mean
  buffer<T> source_;   ///< |diag(M)| times that
};

}  // namespace sparloom::detail
