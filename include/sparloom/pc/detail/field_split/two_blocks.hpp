#pragma once

// A matrix cut into [A Bᵀ; B C], and the preconditioners of that shape. Bᵀ names the upper right
// block, whatever it holds.

#include <optional>
#include <utility>

#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/pc/field_split.hpp>

namespace sparloom::detail {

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

/// (u, p) from the residual (f, g).
template <Scalar T>
class block_preconditioner final : public operator_state<T> {
 public:
  /// Collective. `kind` is not automatic.
  block_preconditioner(const two_blocks<T>& k, pc::split_kind kind, any_operator<T> a_inverse,
                       any_operator<T> s_inverse)
      : operator_state<T>(k.a.team(), k.a.local_rows() + k.c.local_rows()),
        first_(k.first),
        second_(k.second),
        primal_(k.a),
        dual_(k.c),
        a_inverse_(std::move(a_inverse)),
        s_inverse_(std::move(s_inverse)),
        f_(primal_.zeros()),
        u_(primal_.zeros()),
        g_(dual_.zeros()),
        p_(dual_.zeros()) {
    if (kind != pc::split_kind::diagonal) bt_ = k.bt.matrix();
    if (kind == pc::split_kind::schur) b_ = k.b.matrix();
    this->traits = joint_traits(!bt_, {a_inverse_.traits(), s_inverse_.traits()});
  }

  void apply(const T* r, T* z, double /*norm*/) override {
    first_.gather(r, f_);
    second_.gather(r, g_);
    if (b_) {  // g −= B A⁻¹ f
      a_inverse_.apply(f_, u_, unchecked);
      b_->apply(u_, p_, unchecked);
      dual_.update(-1, p_, 1, g_);
    }
    s_inverse_.apply(g_, p_, unchecked);
    if (bt_) {  // f −= Bᵀ p
      bt_->apply(p_, u_, unchecked);
      primal_.update(-1, u_, 1, f_);
    }
    a_inverse_.apply(f_, u_, unchecked);
    first_.scatter(u_, z);
    second_.scatter(p_, z);
  }

 private:
  row_subset first_;
  row_subset second_;
  vector_space<T> primal_;
  vector_space<T> dual_;
  any_operator<T> a_inverse_;
  any_operator<T> s_inverse_;
  std::optional<basic_matrix<T>> bt_;
  std::optional<basic_matrix<T>> b_;
  buffer<T> f_;
  buffer<T> u_;
  buffer<T> g_;
  buffer<T> p_;
};

}  // namespace sparloom::detail
