#pragma once

// Between Python and a call of the library: arrays, the interpreter's lock, signals and callbacks.

#include <pybind11/pybind11.h>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <sparloom/core/error.hpp>

#pragma GCC visibility push(hidden)  // as pybind11's types are
namespace python {

namespace py = pybind11;

/// A contiguous array, which cannot be resized while this lives.
template <class V>
class borrowed {
 public:
  explicit borrowed(const py::handle& array)
      : info_(py::reinterpret_borrow<py::buffer>(array).request(!std::is_const_v<V>)) {
    if (info_.itemsize != sizeof(V) || PyBuffer_IsContiguous(info_.view(), 'A') == 0)
      throw py::type_error("an array has the wrong type or is not contiguous");
  }

  [[nodiscard]] std::span<V> span() const {
    return {static_cast<V*>(info_.ptr), static_cast<std::size_t>(info_.size)};
  }

  [[nodiscard]] auto copy() const { return std::vector(span().begin(), span().end()); }
  [[nodiscard]] int columns() const { return static_cast<int>(info_.shape.at(1)); }

 private:
  py::buffer_info info_;
};

/// A copy for NumPy's `frombuffer`. Python may keep it.
template <class V>
py::bytearray bytes_of(std::span<const V> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Runs `step`, which may wait for the interpreter's lock. An exiting Python ends a daemon thread
/// there by unwinding its stack, which would free Python's objects without the lock. Such a thread
/// sleeps instead.
template <std::invocable Step>
void unless_exiting(const Step& step) {
  struct sleeper {
    bool ended = true;
    ~sleeper() {
      while (ended) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  step();
  guard.ended = false;
}

/// The call of the library for which this thread has released the interpreter's lock.
class released_call {
 public:
  /// Runs `work` without the lock, and then throws what Python has raised meanwhile.
  template <std::invocable Work>
  static void run(const Work& work) {
    released_call call;
    std::exception_ptr failure;
    call.release();
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    call.retake();
    if (call.raised_) throw *std::exchange(call.raised_, std::nullopt);
    if (failure) std::rethrow_exception(failure);
  }

  /// Runs `work` with the lock. What Python raises in it ends the call.
  template <std::invocable Work>
  static void with_lock(const Work& work) {
    released_call& call = *current;
    if (!call.raised_) {
      const locked held;
      try {
        work();
      } catch (const py::error_already_set& raised) {
        call.raised_ = raised;
      }
    }
    if (call.raised_) throw sparloom::error("interrupted");
  }

  /// Lets Python's signal handlers run, at most 20 times a second. Throws if one has raised.
  static void check_signals() {
    const auto now = std::chrono::steady_clock::now();
    if (!current->raised_ && now < current->next_) return;
    current->next_ = now + pause;
    with_lock([] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
  }

  /// While it lives, this thread has the lock, whether or not it is in a call.
  class locked {
   public:
    locked() {
      if (call_ != nullptr) call_->retake();
    }
    locked(const locked&) = delete;
    locked& operator=(const locked&) = delete;
    ~locked() {
      if (call_ != nullptr) call_->release();
    }

   private:
    released_call* call_ = current;
  };

 private:
  static constexpr std::chrono::milliseconds pause{50};
  static inline thread_local released_call* current = nullptr;

  void release() {
    thread_ = PyEval_SaveThread();
    current = this;
  }

  void retake() {
    current = nullptr;
    unless_exiting([&] { PyEval_RestoreThread(thread_); });
  }

  PyThreadState* thread_ = nullptr;
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + pause;
  std::optional<py::error_already_set> raised_;
};

/// A function of Python's that the library may copy and drop without the lock.
class callback {
 public:
  explicit callback(py::object function)
      : function_(function.release().ptr(), [](PyObject* last) {
          const released_call::locked held;
          Py_DECREF(last);
        }) {}

  /// With the lock.
  template <class... Arguments>
  py::object operator()(const Arguments&... arguments) const {
    const py::tuple all = py::make_tuple(arguments...);
    PyObject* result = nullptr;
    unless_exiting([&] { result = PyObject_CallObject(function_.get(), all.ptr()); });
    if (result == nullptr) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(result);
  }

  /// Without the lock. y = f(x, flipped), which may be done in place.
  template <class V>
  void map(std::span<const V> x, std::span<V> y, bool flipped) const {
    released_call::with_lock([&] {
      const borrowed<const V> result((*this)(bytes_of(x), flipped));
      if (result.span().size() != y.size()) throw py::value_error("a product has the wrong size");
      std::ranges::copy(result.span(), y.begin());
    });
  }

 private:
  std::shared_ptr<PyObject> function_;
};

}  // namespace python
#pragma GCC visibility pop
