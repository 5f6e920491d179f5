#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/core/team.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/io/detail/text/descriptor.hpp>
#include <sparloom/io/detail/text/line_stream.hpp>
#include <sparloom/io/detail/text/lines.hpp>

namespace sparloom::detail {

/// Collective. Rank 0's `value`.
template <class V>
V from_first_rank(const any_team& team, const V& value) {
  return gather_each(team, value).front();
}

/// Collective. Refuses a path that differs between ranks.
inline void require_same_path(const any_team& team, const std::filesystem::path& path) {
  const std::size_t mine = std::hash<std::string>{}(path.native());
  if (mine != from_first_rank(team, mine)) {
    fail("the ranks disagree on the file: rank ", team.rank(), " names ", name_of(path),
         " and rank 0 another");
  }
}

/// A text file that a team reads together, inside `agree`. Rank 0 reads the head, line by line.
/// The rest comes in rounds of bounded size, each of which gives every thread of every rank one
/// chunk. Chunks lie in the file by round, then rank, then thread, so the error that `agree`
/// and `on_threads` pass on is the first in the file.
///
/// Threads read their own bytes of a plain file that all ranks see. Otherwise rank 0 scatters it.
class text_reader {
 public:
  /// Collective.
  text_reader(any_team team, std::filesystem::path path)
      : team_(std::move(team)), path_(std::move(path)) {
    require_same_path(team_, path_);
    if (team_.rank() == 0) stream_.emplace(path_);
    std::error_code no_size;
    const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path_, no_size));
    size_ = from_first_rank(team_, no_size ? -1 : size);
    compressed_ = on_any_rank(team_, stream_ && stream_->compressed());
    if (!compressed_ && size == size_ && size > 0) {
      file_ = descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    }
    scattered_ = on_any_rank(team_, !file_.is_open());
    share_ = chunk_bytes * max_all(team_, team_.threads());
  }

  /// Collective, and due once before the first round. What `parse(line_stream&)` gives on rank 0.
  template <class Parse>
  auto read_head(const Parse& parse) {
    decltype(parse(*stream_)) head{};
    if (stream_) head = parse(*stream_);
    position_ = from_first_rank(team_, stream_ ? stream_->position() : 0);
    total_.lines = from_first_rank(team_, stream_ ? stream_->line_number() : 0);
    return from_first_rank(team_, head);
  }

  /// Collective. Fetches new `chunks`, or returns false at the end of the file.
  bool next_round() {
    if (!(scattered_ ? scatter_round() : read_round())) return false;
    line_count mine;
    for (const chunk& lines : chunks_) mine += lines.count;
    const std::vector<line_count> all = gather_each(team_, mine);
    line_count before;
    for (int r = 0; r < team_.size(); ++r) {
      if (r == team_.rank()) before = total_;
      total_ += all[r];
    }
    for (chunk& lines : chunks_) {
      lines.before = before;
      before += lines.count;
    }
    return true;
  }

  /// This rank's part of the round: one chunk for each thread that is worth waking.
  [[nodiscard]] const std::vector<chunk>& chunks() const { return chunks_; }
  /// All lines up to the end of this round, and the records among them after the head.
  [[nodiscard]] line_count total() const { return total_; }
  [[nodiscard]] const any_team& team() const { return team_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_pipe() const { return size_ < 0; }

  /// The part of the file that has been read, or 0 for a pipe.
  [[nodiscard]] double fraction() const {
    return size_ > 0 ? std::min(static_cast<double>(position_) / static_cast<double>(size_), 1.0)
                     : 0.0;
  }

  /// A bound on the bytes of text in the file.
  [[nodiscard]] double most_bytes() const {
    constexpr double best_deflation = 1032;
    if (is_pipe()) return std::numeric_limits<double>::infinity();
    return static_cast<double>(size_) * (compressed_ ? best_deflation : 1);
  }

 private:
  static constexpr std::int64_t chunk_bytes = 1 << 19;
  static constexpr int most_receivers = 16;  // more than one inflating rank can keep busy

  bool read_round() {
    if (position_ >= size_) return false;
    const std::int64_t round = std::min(size_ - position_, share_ * team_.size());
    const std::int64_t first = std::exchange(position_, position_ + round);
    const auto read = [&](char* into, std::int64_t at, std::int64_t count) {
      while (count > 0) {
        const auto got = ::pread(file_.number(), into, count, at);
        if (got <= 0) {
          fail(name_of(path_), ": cannot read: ", got < 0 ? system_reason() : "the file shrank");
        }
        into += got;
        at += got;
        count -= got;
      }
    };
    cut_chunks(read, first + split_point(round, team_.size(), team_.rank()),
               first + split_point(round, team_.size(), team_.rank() + 1), size_);
    return true;
  }

  bool scatter_round() {
    rank_buffers<char> out{std::vector<std::int64_t>(team_.size() + 1, 0), {}};
    for (int r = 0; stream_ && r < team_.size(); ++r) {
      const std::string_view lines = r < most_receivers ? stream_->lines(share_) : "";
      out.offsets[r + 1] = out.offsets[r] + std::ssize(lines);
      out.items.resize(out.offsets[r + 1]);
      std::ranges::copy(lines, out.items.begin() + out.offsets[r]);
    }
    if (stream_ && out.items.empty()) stream_->require_intact();
    if (!on_any_rank(team_, !out.items.empty())) return false;
    position_ = from_first_rank(team_, stream_ ? stream_->file_position() : 0);
    const buffer<char> mine = sparse_all_to_all(team_, out).items;
    const auto copy = [&](char* into, std::int64_t at, std::int64_t count) {
      std::copy_n(mine.begin() + at, count, into);
    };
    cut_chunks(copy, 0, std::ssize(mine), std::ssize(mine));
    return true;
  }

  /// Shares out the lines that start from `begin` up to `end`, in a text of `size` bytes.
  template <class Read>
  void cut_chunks(const Read& read, std::int64_t begin, std::int64_t end, std::int64_t size) {
    const int threads = threads_for(end - begin, team_.threads());
    held_.resize(threads);
    chunks_.resize(threads);
    on_threads(threads, [&](int t) {
      chunks_[t].bytes =
          lines_starting(read, begin + split_point(end - begin, threads, t),
                         begin + split_point(end - begin, threads, t + 1), size, held_[t]);
      chunks_[t].count = count_lines(chunks_[t].bytes);
    });
  }

  /// Reads into `held` the lines that start from `begin` up to `end`. One that is far over the
  /// limit is cut short.
  template <class Read>
  static std::string_view lines_starting(const Read& read, std::int64_t begin, std::int64_t end,
                                         std::int64_t size, buffer<char>& held) {
    if (begin == end) return {};
    const std::int64_t origin = std::max<std::int64_t>(begin - 1, 0);
    const auto bytes = [&] { return std::string_view(held.data(), held.size()); };
    held.clear();
    std::size_t last = std::string_view::npos;
    for (std::int64_t beyond = 256; last == std::string_view::npos; beyond *= 4) {
      const std::int64_t have = std::ssize(held);
      held.resize(std::min(end + beyond, size) - origin);
      read(held.data() + have, origin + have, std::ssize(held) - have);
      if (end + beyond >= size || beyond > longest_line) held.push_back('\n');
      last = line_start(bytes(), end - origin);
    }
    const std::size_t first = begin == 0 ? 0 : line_start(bytes(), 1);
    return bytes().substr(first, last - first);
  }

  any_team team_;
  std::filesystem::path path_;
  std::optional<line_stream> stream_;
  descriptor file_;
  bool compressed_ = false;
  bool scattered_ = false;
  std::int64_t size_ = -1;
  std::int64_t share_ = 0;  ///< a rank's bytes in one round
  std::int64_t position_ = 0;
  line_count total_;
  std::vector<buffer<char>> held_;
  std::vector<chunk> chunks_;
};

}  // namespace sparloom::detail
