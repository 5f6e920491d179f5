#pragma once

// Between a channel's buffers and the arrays that it serves.

#include <algorithm>
#include <cstddef>
#include <vector>

#include <sparloom/comm/transport.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

/// Elements of `width` values each.
template <class V>
constexpr element_type element_type_of(std::size_t width = 1) {
  if constexpr (Scalar<V>) {
    return {width * sizeof(V), sizeof(real_t<V>)};
  } else {
    return {width * sizeof(V), 0};
  }
}

template <class V>
V* outgoing(any_channel& channel) {
  return reinterpret_cast<V*>(channel.send_buffer().data());
}

template <class V>
V* incoming(any_channel& channel) {
  return reinterpret_cast<V*>(channel.receive_buffer().data());
}

/// Some indices of one dimension, as runs that are consecutive at the sender and at the receiver.
/// In a message they are packed without gaps.
struct selection {
  struct run {
    global_index source;
    global_index packed;
    global_index target;
    global_index length;
  };

  void add(global_index source, global_index target, global_index length) {
    if (!runs.empty() && runs.back().source + runs.back().length == source &&
        runs.back().target + runs.back().length == target) {
      runs.back().length += length;
    } else {
      runs.push_back({source, size, target, length});
    }
    size += length;
  }

  std::vector<run> runs;
  global_index size = 0;
};

/// A two-dimensional array, and which of a run's three positions counts in it.
template <class V>
struct strided {
  V* data;
  global_index stride;
  global_index selection::run::*position;
};

/// Copies the entries in `fast` × `slow`, where `fast` is the dimension of stride 1. It packs,
/// unpacks or copies within a rank, as the positions of `in` and `out` say.
template <class V>
void copy_selected(const selection& fast, const selection& slow, strided<const V> in,
                   strided<V> out, int threads) {
  threads = threads_for(fast.size * slow.size / 16, threads);
  on_threads(threads, [&](int t) {
    for (const selection::run& s : slow.runs) {
      const global_index end = split_point(s.length, threads, t + 1);
      for (global_index j = split_point(s.length, threads, t); j < end; ++j) {
        const V* const from = in.data + (s.*in.position + j) * in.stride;
        V* const to = out.data + (s.*out.position + j) * out.stride;
        for (const selection::run& f : fast.runs) {
          std::copy_n(from + f.*in.position, f.length, to + f.*out.position);
        }
      }
    }
  });
}

}  // namespace sparloom::detail
