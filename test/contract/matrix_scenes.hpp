#pragma once

// The collective functions that make, move and multiply matrices.

#include <boost/graph/adjacency_list.hpp>

#include <numeric>
#include <vector>

#include <sparloom/graph/cuthill_mckee.hpp>
#include <sparloom/graph/links.hpp>
#include <sparloom/matrix/algebra.hpp>
#include <sparloom/matrix/attention.hpp>
#include <sparloom/matrix/grid_spmm.hpp>
#include <sparloom/matrix/masks.hpp>
#include <sparloom/matrix/summa.hpp>
#ifdef SPARLOOM_WITH_METIS
#include <sparloom/graph/metis.hpp>
#endif
#ifdef SPARLOOM_WITH_PTSCOTCH
#include <sparloom/mpi/ptscotch.hpp>
#endif

#include "contract/stage.hpp"

namespace test {

inline void add_building_scenes(scenes& all, const stage& s) {
  all.emplace_back("team", [](trial& t) {
    sl::mpi::team_options options{.threads = 1};
    t.spoil(options.threads, -1, "threads is -1");
    t.spoil(options.threads, 100000, "limit of 4096");
    t.differ(options.node, 0);
    t.call([&] { return sl::mpi::team(world().communicator(), options).size(); });
  });
  all.emplace_back("from_counts", [&](trial& t) {
    global_index count = 2;
    t.spoil(count, -1, "asks to own -1");
    t.spoil(count, std::numeric_limits<global_index>::max(), "limit of 2147483647");
    t.call([&] { return sl::ownership::from_counts(s.team, count).size(); });
  });
  all.emplace_back("assemble", [&](trial& t) {
    auto entries = scattered(20, 20, 2).entries;
    global_index rows = 20;
    t.spoil(entries.back().row, -1, "outside");
    t.spoil(entries.back().value, not_a_number, "nan");
    t.differ(rows, 200);
    t.call([&] { return checksum(sl::assemble(s.team, rows, 20, entries)); });
  });
  for (const auto& names : {std::pair("bra", "p2p"), std::pair("bca", "get"),
                            std::pair("bba", "collective"), std::pair("summa", "tap-put")}) {
    all.emplace_back(std::string("matrix over ") + names.second, [&, names](trial& t) {
      const auto rows = s.offered_rows(t);
      auto with = composition(names.first, names.second);
      t.differ(with.transport, sl::any_transport("put"));
      t.call([&] { return any_matrix(s.team, rows, with).traffic().words; });
    });
  }
  all.emplace_back("automatic transport", [&](trial& t) {
    auto with = composition("bra", "automatic");
    t.differ(with.transport, sl::any_transport("p2p"));
    t.call([&] { return any_matrix(s.team, s.rows, with).nnz(); });
  });
  all.emplace_back("dense matrix", [&](trial& t) {
    const auto rows = full(14, 14).share(s.team);
    auto with = composition("bba", "collective");
    t.differ(with.partitioner, sl::any_partitioner("summa"));
    t.call([&] { return checksum(any_matrix(s.team, rows, with).to_rows()); });
  });
  all.emplace_back("recomposition", [&](trial& t) {
    struct own_partitioner {
      [[nodiscard]] sl::placement place(const sl::ownership& /*rows*/,
                                        const sl::ownership& /*cols*/) const {
        hook();
        return {[to = rank](global_index, global_index) { return to; }};
      }
      std::function<void()> hook;
      int rank;
    } partitioner{t.callback(), 0};
    t.differ(partitioner.rank, -1);
    const any_matrix::policies with{.partitioner = partitioner};
    t.call([&] { return any_matrix(s.team, s.on_grid, with).local_nnz(); });
  });
  all.emplace_back("masks", [&](trial& t) {
    global_index size = 3;
    std::uint64_t seed = 0;
    t.spoil(size, -1, world().size() > 1 ? "disagree" : "at least");
    t.differ(seed, 1);
    t.call([&] {
      const double sum = checksum(sl::window_mask(s.team, 20, size, 0));
      const double more = checksum(sl::block_mask(s.team, 20, size));
      return sum + more + checksum(sl::random_mask(s.team, 20, size, seed));
    });
  });
  all.emplace_back("links_of", [&](trial& t) {
    boost::adjacency_list<> graph(20);
    for (int i = 0; i < 20; ++i) add_edge(i, (i + 1) % 20, graph);
    double weight = 1;
    t.spoil(weight, not_a_number, "nan");
    if (world().size() > 1 && t.errs("disagree")) add_vertex(graph);
    t.call([&] {
      return checksum(sl::links_of(s.team, graph, boost::static_property_map<double>(weight)));
    });
  });
}

inline void add_moving_scenes(scenes& all, const stage& s) {
  all.emplace_back("redistribute", [&](trial& t) {
    auto rows = s.rows;
    reals x = s.numbers(2);
    const sl::ownership to = s.offered_owners(t);
    t.shorten(rows.columns, "offsets");
    t.shorten(x, "no multiple");
    t.call([&] {
      const sl::ownership balanced = sl::balanced_by_nonzeros(s.team, rows);
      const double sum = checksum(sl::redistribute(s.team, rows, balanced));
      return sum + checksum(sl::redistribute(s.team, x, to, 2));
    });
  });
  all.emplace_back("reordering", [&](trial& t) {
    std::vector<global_index> numbers(s.rows.size());
    std::iota(numbers.rbegin(), numbers.rend(), stage::n - s.owners.end(s.team.rank()));
    const auto rows = s.offered_rows(t);
    reals x = s.numbers();
    t.spoil(numbers.back(), -1, "outside");
    t.spoil(numbers.back(), numbers.front(), "twice");
    t.shorten(x, "entries on rank");
    t.call([&] {
      const sl::reordering order(s.team, numbers);
      const double sum = checksum(order.permute(rows));
      return sum + checksum(order.to_user(order.to_new(x)));
    });
  });
  all.emplace_back("reverse_cuthill_mckee", [&](trial& t) {
    const auto rows = s.offered_rows(t);
    const reals x = s.numbers();
    t.call([&] { return checksum(sl::reverse_cuthill_mckee(s.team, rows).to_new(x)); });
  });
#ifdef SPARLOOM_WITH_METIS
  all.emplace_back("metis_partition", [&](trial& t) {
    const auto rows = s.offered_rows(t);
    const reals x = s.numbers();
    t.call([&] { return checksum(sl::metis_partition(s.team, rows).to_new(x)); });
  });
#endif
#ifdef SPARLOOM_WITH_PTSCOTCH
  all.emplace_back("ptscotch_partition", [&](trial& t) {
    const auto rows = s.offered_rows(t);
    const reals x = s.numbers();
    t.call([&] { return checksum(sl::ptscotch_partition(s.team, rows).to_new(x)); });
  });
#endif
}

inline void add_product_scenes(scenes& all, const stage& s) {
  all.emplace_back("apply", [&](trial& t) {
    const any_matrix fresh(s.team, s.on_grid, composition("bba", "p2p"));
    reals x = s.numbers();
    reals y = x;
    reals z = x;
    reals w = x;
    for (reals* v : {&x, &y, &z, &w}) t.shorten(*v, "entries on rank");
    t.call([&] {
      fresh.apply(x, y);
      fresh.apply_transpose(y, z);
      fresh.apply_adjoint(z, w);
      return checksum(w);
    });
  });
  all.emplace_back("sparse algebra", [&](trial& t) {
    t.call([&] {
      const double sum = checksum(sl::transpose(s.on_grid));
      const double more = checksum(sl::adjoint(s.a));
      return sum + more + checksum(sl::product(s.a, s.on_grid));
    });
  });
  all.emplace_back("spmm", [&](trial& t) {
    sl::dense_rows<double> x{2, s.numbers(2)};
    t.shorten(x.values, "values on rank");
    t.differ(x.cols, 3);
    t.call([&] { return checksum(sl::product(s.on_grid, x).values); });
  });
  all.emplace_back("grid_spmm", [&](trial& t) {
    sl::process_grid grid{1, s.team.size()};
    reals x(sl::grid_spmm<double>(s.a, 7, grid).input_tile().size(), 1);
    reals y = x;
    t.shorten(y, "entries on rank");
    t.differ(grid, {s.team.size(), 1});
    t.call([&] {
      sl::grid_spmm<double>(s.a, 7, grid).apply(x, y);
      return checksum(y);
    });
  });
  all.emplace_back("attention", [&](trial& t) {
    sl::attention_options options{2, 2};
    reals q = s.numbers(2);
    reals v = q;
    reals out = q;
    for (reals* array : {&q, &v, &out}) t.shorten(*array, "values on rank");
    t.spoil(options.scale, not_a_number, "nan");
    t.differ(options.scale, 3);
    t.differ(options.key_width, 3);
    t.call([&] {
      sl::attention<double> head(s.on_grid, options);
      head.apply(q, q, v, out);
      return checksum(out) + checksum(head.weights());
    });
  });
  all.emplace_back("gemm on rows", [&](trial& t) {
    const auto owners = sl::ownership::even(13, s.team.size());
    sl::dense_rows<double> a{13, part_of(small_numbers<double>(169, 1), owners, s.team.rank(), 13)};
    sl::dense_rows<double> c = a;
    sl::partition::block_cyclic partitioner{{}, 2, 3};
    t.shorten(a.values, "whole rows");
    t.differ(partitioner.row_block, 1);
    t.call([&] {
      sl::gemm(s.team, partitioner, sl::p2p{}, a, a, c, {.beta = 1, .panel = 4});
      return checksum(c.values);
    });
  });
  all.emplace_back("gemm", [&](trial& t) {
    const auto [height, width] = sl::detail::fitted({}, s.team.size());
    sl::cyclic_layout layout{{23, 3, height}, {23, 3, width}};
    const auto owners = sl::ownership::even(23, s.team.size());
    sl::dense_rows<double> rows{23,
                                part_of(small_numbers<double>(529, 1), owners, s.team.rank(), 23)};
    reals c = sl::to_cyclic(s.team, rows, layout);
    sl::gemm_options<double> with{.op_b = sl::op::transpose, .overlap = true, .panel = 4};
    t.shorten(rows.values, "whole rows");
    t.shorten(c, "values on rank");
    t.differ(layout.rows.block, 2, "differs");
    t.differ(with.op_b, sl::op::adjoint);
    t.differ(with.overlap, false);
    t.differ(with.panel, 9);
    t.call([&] {
      const reals a = sl::to_cyclic(s.team, rows, layout);
      sl::gemm<double>(s.team, sl::collective{}, {layout, a}, {layout, a}, {layout, c}, with);
      return checksum(sl::from_cyclic<double>(s.team, {layout, c}, owners).values);
    });
  });
}

}  // namespace test
