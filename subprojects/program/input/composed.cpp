#include "composed.hpp"

#include <sparloom/runtime/policies.hpp>

namespace program {
namespace {

sl::any_transport transport_of(const context& run) {
  if (run.options.transport == "automatic") return sl::automatic_tap<sl::p2p>{run.model};
  return sl::any_transport(run.options.transport);
}

template <sl::Scalar T>
typename sl::runtime_matrix<T>::policies policies_of(const context& run, purpose use) {
  const common_options& o = run.options;
  return {.storage = sl::any_storage(o.storage),
          .partitioner = sl::any_partitioner(o.partitioner, run.grid),
          .transport = transport_of(run),
          .schedule = sl::any_schedule(o.schedule),
          .defers = use == purpose::solve && o.storage == "automatic"};
}

}  // namespace

bool balances_nonzeros(const context& run) {
  return sl::choose<bool>(run.options.balance, {{"rows", false}, {"nonzeros", true}}, "balance");
}

void check_composition(const context& run) {
  const auto one_each = sl::ownership::even(run.ranks(), run.ranks());
  std::ignore = policies_of<double>(run, purpose::products).partitioner.place(one_each, one_each);
  balances_nonzeros(run);
  numbering::check_name(run.options.reorder);
}

template <sl::Scalar T>
composed<T> compose(context& run, sl::csr_rows<T> rows, int node_size, purpose use) {
  run.progress.show("setup: distributing the matrix");
  numbering order(run, rows.cols, rows.offsets, rows.columns, node_size);
  rows = order.permute(std::move(rows));
  if (balances_nonzeros(run)) {
    rows = sl::redistribute(run.team, rows, sl::balanced_by_nonzeros(run.team, rows));
  }
  const sl::runtime_matrix<T> a(run.team, std::move(rows), policies_of<T>(run, use));
  run.report_composition(a.grid());
  return {std::move(order), a};
}

template composed<double> compose(context&, sl::csr_rows<double>, int, purpose);
template composed<complex> compose(context&, sl::csr_rows<complex>, int, purpose);

}  // namespace program
