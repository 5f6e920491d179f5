#pragma once

#include <algorithm>
#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <sparloom/comm/detail/agree.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/core/operator.hpp>

namespace sparloom {

/// No preconditioner.
struct identity {
  void apply(const auto& x, auto y) const { std::ranges::copy(x, y.begin()); }
  void apply_adjoint(const auto& x, auto y) const { apply(x, y); }
};

/// What a solver may assume of an operator. The same on every rank.
struct operator_traits {
  bool hermitian = true;  ///< false if it is known not to be, which CG and MINRES refuse
  bool fixed = true;      ///< false if it is not one linear map, as an inner solve is not
  double accuracy = 0;    ///< its relative rounding error if above its scalar's: 1e-7 in float
};

template <Scalar T>
class setup_matrix;
template <Scalar T>
class any_operator;

namespace detail {

/// What a preconditioner tells of itself. The same on every rank.
struct operator_info {
  entry_index factor_entries = 0;  ///< of incomplete factors
  entry_index multiply_adds = 0;   ///< that it took to compute those
  std::string description{};       ///< of the choices within it, for a person
  double weight = 1;       ///< of the setup and the cycle of an `amg`, beside those with Chebyshev
  bool multigrid = false;  ///< whether it is an `amg`
  bool updates = false;    ///< whether its `update` can succeed
};

template <Scalar T>
class fused_steps;

template <Scalar T>
class operator_state : public std::enable_shared_from_this<operator_state<T>> {
 public:
  operator_state(any_team on, local_index size) : team(std::move(on)), rows(size), cols(size) {}
  operator_state(const operator_state&) = delete;
  operator_state& operator=(const operator_state&) = delete;
  virtual ~operator_state() = default;

  /// y = M x. `norm` is ‖x‖₂ over all ranks, within some orders of magnitude, or 0 if unknown.
  virtual void apply(const T* x, T* y, double norm) = 0;

  /// Collective, inside `agree`. Mᴴ, of M as it is now.
  virtual any_operator<T> adjoint() = 0;

  /// Collective. Takes new values of the matrix that it was built from, or returns false if they
  /// need a new setup.
  virtual bool update(setup_matrix<T>&& /*a*/) { return false; }

  /// Local, and null on all ranks or on none. CG on the matrix that it was built from; borrowed.
  virtual fused_steps<T>* fused() { return nullptr; }

  any_team team;
  local_index rows;
  local_index cols;
  operator_traits traits;
  operator_info info;
  int revision = 0;  ///< counts its changes, after each of which an adjoint is out of date

 protected:
  any_operator<T> handle() { return any_operator<T>(this->shared_from_this()); }

  /// Local. The adjoint as a function that works on this operator's data, which it keeps alive.
  any_operator<T> adjoint_by(std::function<void(const T*, T*)> multiply);
};

/// An operator of the library's that is made of others. It makes its adjoint of theirs.
template <Scalar T>
struct function_operator final : operator_state<T> {
  using operator_state<T>::operator_state;

  void apply(const T* x, T* y, double /*norm*/) override { multiply(x, y); }
  any_operator<T> adjoint() override { return make_adjoint ? make_adjoint() : this->handle(); }

  std::function<void(const T*, T*)> multiply;
  std::function<any_operator<T>()> make_adjoint;
};

/// Local. A `function_operator`. Without `make_adjoint` it is its own.
template <Scalar T>
any_operator<T> operator_by(any_team team, local_index rows, local_index cols,
                            operator_traits traits, std::function<void(const T*, T*)> multiply,
                            std::function<any_operator<T>()> make_adjoint = {}) {
  const auto made = std::make_shared<function_operator<T>>(std::move(team), rows);
  made->cols = cols;
  made->traits = traits;
  made->multiply = std::move(multiply);
  made->make_adjoint = std::move(make_adjoint);
  return any_operator<T>(made);
}

template <Scalar T>
any_operator<T> operator_state<T>::adjoint_by(std::function<void(const T*, T*)> multiply) {
  return operator_by<T>(
      team, cols, rows, traits,
      [this, multiply = std::move(multiply), taken = revision](const T* x, T* y) {
        if (revision != taken) fail("an operator has been updated since its adjoint was taken");
        multiply(x, y);
      },
      [original = handle()] { return original; });
}

/// The operators that this thread is inside. An exception waits until the outermost has ended, so
/// the rank still takes part in the messages of those around the one that threw.
struct operator_nest {
  int depth = 0;
  std::exception_ptr failure;
};

inline operator_nest& this_nest() {
  thread_local operator_nest nest;
  return nest;
}

/// While it lives, the next operator counts as the outermost.
class new_nest {
 public:
  new_nest() : outer_(std::exchange(this_nest(), {})) {}
  new_nest(const new_nest&) = delete;
  new_nest& operator=(const new_nest&) = delete;
  ~new_nest() { this_nest() = outer_; }

 private:
  operator_nest outer_;
};

template <Scalar T>
void apply_nested(operator_state<T>& op, const T* x, T* y, double norm = 0) {
  operator_nest& nest = this_nest();
  ++nest.depth;
  try {
    op.apply(x, y, norm);
  } catch (...) {
    if (!nest.failure) nest.failure = std::current_exception();
  }
  if (--nest.depth == 0 && nest.failure) std::rethrow_exception(std::exchange(nest.failure, {}));
}

/// From a member `traits()`, or else `symmetric()`.
template <class O>
operator_traits traits_of([[maybe_unused]] const O& op) {
  if constexpr (requires { operator_traits{op.traits()}; }) {
    return op.traits();
  } else if constexpr (requires { op.symmetric(); }) {
    return {.hermitian = op.symmetric()};
  } else {
    return {};
  }
}

/// Holds an `Operator`, a reference to one, or a callable `f(x, y)`.
template <Scalar T, class O>
class operator_model final : public operator_state<T> {
 public:
  operator_model(any_team on, local_index size, O op, operator_traits known)
      : operator_state<T>(std::move(on), size), op_(std::forward<O>(op)) {
    this->traits = known;
    if constexpr (requires { op_.local_cols(); }) this->cols = op_.local_cols();
  }

  void apply(const T* x, T* y, double /*norm*/) override {
    const std::span<const T> in(x, this->cols);
    const std::span<T> out(y, this->rows);
    if constexpr (requires { op_.apply(in, out, unchecked); }) {
      op_.apply(in, out, unchecked);
    } else if constexpr (Operator<O, T>) {
      call([&] { op_.apply(in, out); });
    } else {
      op_(in, out);
    }
  }

  any_operator<T> adjoint() override {
    if constexpr (requires { any_operator<T>(op_.adjoint()); }) {
      return op_.adjoint();
    } else if constexpr (requires(std::span<const T> x, std::span<T> y) {
                           op_.apply_adjoint(x, y);
                         }) {
      return this->adjoint_by([this](const T* x, T* y) {
        call([&] { op_.apply_adjoint(std::span(x, this->rows), std::span(y, this->cols)); });
      });
    } else {
      fail(
          "a transposed or adjoint solve needs the adjoint of each operator, and one that the "
          "caller gave has none: give its class a member apply_adjoint(x, y), or give matrix_free "
          "a second function");
    }
  }

 private:
  /// If `f` calls the library's collectives, errors are synchronised after each call, where the
  /// other ranks would wait. That stops once a call has made none.
  template <class F>
  void call(const F& f) {
    const auto synchronises = [&] {
      const auto before = backend_of(this->team).error_reductions;
      f();
      return backend_of(this->team).error_reductions != before;
    };
    synchronises_ = synchronises_ ? agree(this->team, synchronises) : synchronises();
  }

  O op_;
  bool synchronises_ = true;
};

}  // namespace detail

/// An `Operator` that knows its ranks and its size, as matrices and preconditioners do.
template <class O, class T>
concept SizedOperator = Operator<O, T> && requires(const O& op) {
  { op.team() } -> std::convertible_to<any_team>;
  { op.local_rows() } -> std::convertible_to<local_index>;
};

/// Any operator: a matrix, a preconditioner, a solver, or a class or a function of the caller's.
///
/// It is a handle: copies share the operator and its workspace, so it serves one call at a time.
/// Functions are local and borrow nothing unless they say so.
template <Scalar T>
class any_operator {
 public:
  /// No operator, which solvers take as no preconditioner. Only its conversion to bool may be used.
  any_operator() = default;

  /// Keeps `op`. Its traits are those of its member `traits()` or `symmetric()`, if it has one.
  template <class O>
  requires(!std::derived_from<O, any_operator> && SizedOperator<O, T>)
      any_operator(const O& op)  // NOLINT(google-explicit-constructor): it is one
      : any_operator(op.team(), op.local_rows(), op, detail::traits_of(op)) {}

  /// Keeps `op`, which maps this rank's `size` entries to as many: an `Operator`, or a callable
  /// `f(x, y)` whose collective calls are all `unchecked`.
  template <class O>
  requires Operator<O, T> || std::invocable<O&, std::span<const T>, std::span<T>> any_operator(
      any_team team, local_index size, O op, operator_traits traits = {})
      : state_(std::make_shared<detail::operator_model<T, O>>(std::move(team), size, std::move(op),
                                                              traits)) {}

  explicit operator bool() const { return state_ != nullptr; }

  /// Borrowed from the operator.
  [[nodiscard]] const any_team& team() const { return state_->team; }
  [[nodiscard]] local_index local_rows() const { return state_->rows; }
  [[nodiscard]] local_index local_cols() const { return state_->cols; }
  [[nodiscard]] operator_traits traits() const { return state_->traits; }
  [[nodiscard]] bool symmetric() const { return traits().hermitian; }

  /// y = M x. Collective. Throws `error` if a length is wrong, if the vectors overlap, or if an
  /// operator of the caller's throws on any rank.
  void apply(std::span<const T> x, std::span<T> y) const {
    detail::agree(team(), [&] {
      detail::check_product<T>(x, local_cols(), y, local_rows(), team().rank());
      detail::sync_errors(team());
      const detail::new_nest outermost;
      apply(x, y, unchecked);
    });
  }

  /// y = M x. Collective, but only neighbours wait for each other. What an operator of the caller's
  /// throws comes out of the outermost such call, on that rank alone.
  void apply(std::span<const T> x, std::span<T> y, unchecked_t /*tag*/) const {
    detail::apply_nested(*state_, x.data(), y.data());
  }

  /// Mᴴ, with the setup that M has. Take it again after an `update` or a `refill`. That of no
  /// operator is none. Collective. Throws `error` if M is, or holds, an operator of the caller's
  /// without a member `apply_adjoint(x, y)` or `adjoint()`.
  [[nodiscard]] any_operator adjoint() const {
    if (!state_) return {};
    return detail::agree(team(), [&] { return state_->adjoint(); });
  }

  /// For the library's own use.
  explicit any_operator(std::shared_ptr<detail::operator_state<T>> state)
      : state_(std::move(state)) {}
  friend const std::shared_ptr<detail::operator_state<T>>& state_of(const any_operator& op) {
    return op.state_;
  }

 private:
  std::shared_ptr<detail::operator_state<T>> state_;
};

}  // namespace sparloom
