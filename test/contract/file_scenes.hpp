#pragma once

// The collective functions that read, write and generate.

#include <filesystem>
#include <string>

#include <sparloom/io/edge_list.hpp>
#include <sparloom/io/machine_file.hpp>
#include <sparloom/io/matrix_market.hpp>

#include "contract/stage.hpp"

namespace test {

inline std::filesystem::path offered_path(const stage& s, trial& t, const std::string& name) {
  std::filesystem::path path = s.folder / name;
  t.spoil(path, s.folder / "absent/a.mtx", world().size() > 1 ? "disagree" : "absent");
  return path;
}

inline void add_file_scenes(scenes& all, const stage& s) {
  all.emplace_back("gallery", [&](trial& t) {
    std::string name = "elasticity:2";
    t.differ(name, "elasticity:3");
    t.call([&] {
      const double sum = checksum(sl::gallery(s.team, name));
      return sum + checksum(sl::gallery_coordinates(s.team, name));
    });
  });
  for (const std::string name : {"a.mtx", "a.mtx.gz"}) {
    all.emplace_back("matrix in " + name, [&, name](trial& t) {
      const auto path = offered_path(s, t, name);
      const auto rows = s.offered_rows(t);
      const sl::read_options options{t.callback()};
      t.call([&] {
        sl::write_matrix_market(s.team, path, rows);
        const auto cols = static_cast<double>(sl::read_matrix_market_header(s.team, path).cols);
        return cols + checksum(sl::read_matrix_market(s.team, path, options));
      });
      on_first_rank([&] { REQUIRE(s.folder.files() == 1); });
    });
  }
  all.emplace_back("mixed triangles", [&](trial& t) {
    s.folder.save("%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n2 1 1\n2 3 5\n2,1,1\n");
    const auto path = offered_path(s, t, "a.mtx");
    t.call([&] { return checksum(sl::read_matrix_market(s.team, path)); });
  });
  all.emplace_back("arrays", [&](trial& t) {
    const auto path = offered_path(s, t, "x.mtx");
    const sl::ownership owners = s.offered_owners(t);
    reals x = s.numbers();
    sl::dense_rows<double> table{2, s.numbers(2)};
    t.spoil(x.back(), not_a_number, "nan");
    t.shorten(x, "length 63");
    t.shorten(table.values, "not whole rows");
    t.differ(table.cols, 1);
    t.call([&] {
      sl::write_vector(s.team, path, x);
      const double sum = checksum(sl::read_vector(s.team, path, owners));
      sl::write_dense(s.team, path, table);
      return sum + checksum(sl::read_dense(s.team, path, owners).values);
    });
  });
  all.emplace_back("machine", [&](trial& t) {
    const auto path = s.folder / "machine.txt";
    t.call([&] {
      sl::write_machine(s.team, path, {.sockets = 3});
      return sl::read_machine(s.team, path).sockets;
    });
  });
  all.emplace_back("read_graph", [&](trial& t) {
    s.folder.save("from,to\n1,40\n40,7\n7,1\n9,7\n", "g.txt");
    const auto path = offered_path(s, t, "g.txt");
    sl::graph_options options{.used_ids_only = true};
    t.differ(options.undirected, true);
    t.call([&] { return checksum(sl::read_graph(s.team, path, options).links); });
  });
}

}  // namespace test
