// Every public header and name of release 0.1.0. This only has to compile, and no line may go.
// A header comes before those that include it, so each name must be in the header that had it.

namespace sparloom {}
namespace sl = sparloom;

#include <sparloom/core/error.hpp>
namespace in_core_error {
using sl::error;
}

#include <sparloom/core/index.hpp>
namespace in_core_index {
using sl::global_index, sl::local_index, sl::entry_index;
}

#include <sparloom/core/scalar.hpp>
namespace in_core_scalar {
using sl::Scalar, sl::real_t;
}

#include <sparloom/comm/plan.hpp>
namespace in_comm_plan {
struct of_side : sl::side {
  using side::peers, side::offsets, side::slots, side::size, side::count;
};
constexpr sl::shape every_shape[]{sl::shape::sparse, sl::shape::allgather,
                                  sl::shape::reduce_scatter};
struct of_plan : sl::plan {
  using plan::send, plan::recv, plan::form, plan::group;
};
}  // namespace in_comm_plan

#include <sparloom/model/machine.hpp>
namespace in_model_machine {
struct of_message_cost : sl::message_cost {
  using message_cost::alpha, message_cost::beta;
};
struct of_locality_costs : sl::locality_costs {
  using locality_costs::latency, locality_costs::short_limit, locality_costs::eager_limit,
      locality_costs::short_message, locality_costs::eager, locality_costs::rendezvous,
      locality_costs::measured;
};
struct of_switch_costs : sl::switch_costs {
  using switch_costs::nodes, switch_costs::uplinks, switch_costs::latency, switch_costs::beta;
};
struct of_machine : sl::machine {
  using machine::socket, machine::node, machine::network, machine::injection, machine::switches,
      machine::sockets, machine::queue_search, machine::nonzero;
};
}  // namespace in_model_machine

#include <sparloom/schedule/schedule.hpp>
namespace in_schedule_schedule {
using sl::thread_blocks, sl::Schedule;
struct of_row_range : sl::row_range {
  using row_range::begin, row_range::end;
};
}  // namespace in_schedule_schedule

#include <sparloom/storage/simd.hpp>
namespace in_storage_simd {
using sl::best_instruction_set;
constexpr sl::instruction_set every_instruction_set[]{
    sl::instruction_set::portable, sl::instruction_set::avx2, sl::instruction_set::avx512};
}  // namespace in_storage_simd

#include <sparloom/core/operator.hpp>
namespace in_core_operator {
using sl::Vector, sl::Operator, sl::unchecked_t, sl::unchecked;
}

#include <sparloom/matrix/rows.hpp>
namespace in_matrix_rows {
struct of_csr_arrays : sl::csr_arrays<double> {
  using csr_arrays::cols, csr_arrays::offsets, csr_arrays::columns, csr_arrays::values,
      csr_arrays::owned_cols, csr_arrays::index_base;
};
struct of_csr_rows : sl::csr_rows<double> {
  using csr_rows::cols, csr_rows::offsets, csr_rows::columns, csr_rows::values,
      csr_rows::owned_cols, csr_rows::size, csr_rows::view;
};
struct of_triplet : sl::triplet<double> {
  using triplet::row, triplet::column, triplet::value;
};
}  // namespace in_matrix_rows

#include <sparloom/core/blas.hpp>
namespace in_core_blas {
constexpr sl::op every_op[]{sl::op::none, sl::op::transpose, sl::op::adjoint};
}

#include <sparloom/schedule/contiguous.hpp>
namespace in_schedule_contiguous {
struct of_contiguous : sl::schedule::contiguous {
  using contiguous::assign;
};
}  // namespace in_schedule_contiguous

#include <sparloom/solve/any_nullspace.hpp>
namespace in_solve_any_nullspace {
struct of_any_nullspace : sl::any_nullspace {
  using any_nullspace::dimension;
};
}  // namespace in_solve_any_nullspace

#include <sparloom/storage/dense.hpp>
namespace in_storage_dense {
struct of_dense_rows : sl::dense_rows<double> {
  using dense_rows::cols, dense_rows::values;
};
}  // namespace in_storage_dense

#include <sparloom/storage/storage.hpp>
namespace in_storage_storage {
using sl::StoredRows, sl::Storage;
struct of_row_view : sl::row_view<double> {
  using row_view::begin, row_view::end, row_view::indices, row_view::values, row_view::first_column,
      row_view::cols, row_view::first_row, row_view::rows, row_view::column, row_view::subrows,
      row_view::count;
};
struct of_epilogue : sl::epilogue<double> {
  using epilogue::omega, epilogue::d, epilogue::b, epilogue::beta, epilogue::u, epilogue::gamma,
      epilogue::v, epilogue::finish, epilogue::from, epilogue::continued;
};
}  // namespace in_storage_storage

#include <sparloom/core/team.hpp>
namespace in_core_team {
using sl::Team, sl::self;
constexpr sl::reduction every_reduction[]{sl::reduction::sum, sl::reduction::min,
                                          sl::reduction::max};
struct of_any_team : sl::any_team {
  using any_team::rank, any_team::size, any_team::threads, any_team::nodes, any_team::reduce;
};
}  // namespace in_core_team

#include <sparloom/schedule/block_cyclic.hpp>
namespace in_schedule_block_cyclic {
struct of_block_cyclic : sl::schedule::block_cyclic {
  using block_cyclic::blocks_per_thread, block_cyclic::assign;
};
struct of_block : sl::schedule::block {
  using block::assign;
};
}  // namespace in_schedule_block_cyclic

#include <sparloom/solve/result.hpp>
namespace in_solve_result {
using sl::to_string, sl::explain, sl::iteration_monitor;
constexpr sl::status every_status[]{sl::status::converged,
                                    sl::status::iteration_limit,
                                    sl::status::stagnation,
                                    sl::status::indefinite_matrix,
                                    sl::status::indefinite_preconditioner,
                                    sl::status::non_finite,
                                    sl::status::stopped,
                                    sl::status::breakdown,
                                    sl::status::divergence,
                                    sl::status::inconsistent,
                                    sl::status::nonhermitian_matrix,
                                    sl::status::nonhermitian_preconditioner};
struct of_iteration : sl::iteration {
  using iteration::number, iteration::relative_residual;
};
struct of_solve_options : sl::solve_options {
  using solve_options::rtol, solve_options::max_iterations, solve_options::fixed_steps,
      solve_options::monitor, solve_options::restart, solve_options::nullspace;
};
struct of_solve_result : sl::solve_result {
  using solve_result::status, solve_result::iterations, solve_result::relative_residual,
      solve_result::converged;
};
}  // namespace in_solve_result

#include <sparloom/schedule/ibee.hpp>
namespace in_schedule_ibee {
struct of_ibee : sl::schedule::ibee {
  using ibee::tolerance, ibee::max_blocks_per_thread, ibee::assign;
};
}  // namespace in_schedule_ibee

#include <sparloom/storage/csr.hpp>
namespace in_storage_csr {
struct of_csr : sl::csr {
  using csr::store;
};
}  // namespace in_storage_csr

#include <sparloom/mpi/team.hpp>
namespace in_mpi_team {
struct of_team_options : sl::mpi::team_options {
  using team_options::threads, team_options::node;
};
struct of_team : sl::mpi::team {
  using team::communicator, team::shares_memory;
};
}  // namespace in_mpi_team

#include <sparloom/partition/ownership.hpp>
namespace in_partition_ownership {
struct of_ownership : sl::ownership {
  using ownership::even, ownership::from_counts, ownership::ranks, ownership::size,
      ownership::begin, ownership::end, ownership::count, ownership::owner;
};
}  // namespace in_partition_ownership

#include <sparloom/storage/csc.hpp>
namespace in_storage_csc {
struct of_csc : sl::csc {
  using csc::store;
};
}  // namespace in_storage_csc

#include <sparloom/partition/partitioner.hpp>
namespace in_partition_partitioner {
using sl::Partitioner;
struct of_process_grid : sl::process_grid {
  using process_grid::rows, process_grid::cols;
};
struct of_placement : sl::placement {
  using placement::holder, placement::grid, placement::expand, placement::fold;
};
}  // namespace in_partition_partitioner

#include <sparloom/partition/partitioners.hpp>
namespace in_partition_partitioners {
struct of_block_rows : sl::partition::block_rows {
  using block_rows::place;
};
struct of_block_aligned : sl::partition::block_aligned {
  using block_aligned::grid, block_aligned::place;
};
struct of_block_columns : sl::partition::block_columns {
  using block_columns::place;
};
struct of_block_block : sl::partition::block_block {
  using block_block::grid, block_block::place;
};
struct of_block_cyclic : sl::partition::block_cyclic {
  using block_cyclic::grid, block_cyclic::row_block, block_cyclic::column_block,
      block_cyclic::place;
};
}  // namespace in_partition_partitioners

#include <sparloom/comm/traffic.hpp>
namespace in_comm_traffic {
struct of_traffic : sl::traffic {
  using traffic::messages_max, traffic::words_max, traffic::messages, traffic::words,
      traffic::internode_messages, traffic::internode_words;
};
struct of_phase_times : sl::phase_times {
  using phase_times::local, phase_times::transpose, phase_times::expand, phase_times::fold;
};
}  // namespace in_comm_traffic

#include <sparloom/matrix/assemble.hpp>
namespace in_matrix_assemble {
using sl::Triplets, sl::assemble;
}

#include <sparloom/comm/transport.hpp>
namespace in_comm_transport {
using sl::Channel, sl::Transport;
struct of_element_type : sl::element_type {
  using element_type::size, element_type::real_size;
};
constexpr sl::routing every_routing[]{sl::routing::as_partitioned, sl::routing::by_collectives,
                                      sl::routing::via_nodes, sl::routing::fastest};
struct of_local : sl::local {
  using local::team_type, local::open;
};
}  // namespace in_comm_transport

#include <sparloom/graph/links.hpp>
namespace in_graph_links {
using sl::BoostGraph, sl::EdgeWeights, sl::links_of, sl::laplacian_of;
}

#include <sparloom/matrix/cyclic.hpp>
namespace in_matrix_cyclic {
using sl::to_cyclic, sl::from_cyclic;
struct of_cyclic_axis : sl::cyclic_axis {
  using cyclic_axis::size, cyclic_axis::block, cyclic_axis::ranks, cyclic_axis::holder,
      cyclic_axis::local, cyclic_axis::global, cyclic_axis::count;
};
struct of_cyclic_layout : sl::cyclic_layout {
  using cyclic_layout::rows, cyclic_layout::cols, cyclic_layout::grid, cyclic_layout::local_rows,
      cyclic_layout::local_cols, cyclic_layout::global_row, cyclic_layout::global_column;
};
struct of_cyclic_view : sl::cyclic_view<double> {
  using cyclic_view::layout, cyclic_view::values, cyclic_view::stride;
};
}  // namespace in_matrix_cyclic

#include <sparloom/matrix/masks.hpp>
namespace in_matrix_masks {
using sl::window_mask, sl::block_mask, sl::random_mask;
}

#include <sparloom/storage/sliced.hpp>
namespace in_storage_sliced {
struct of_sliced : sl::sliced {
  using sliced::kernel, sliced::store;
};
}  // namespace in_storage_sliced

#include <sparloom/comm/tap.hpp>
namespace in_comm_tap {
struct of_tap : sl::tap<sl::local> {
  using tap::team_type, tap::routes, tap::inner, tap::open;
};
}  // namespace in_comm_tap

#include <sparloom/io/machine_file.hpp>
namespace in_io_machine_file {
using sl::read_machine, sl::write_machine;
}

#include <sparloom/amg/options.hpp>
namespace in_amg_options {
constexpr sl::amg_family every_amg_family[]{sl::amg_family::automatic, sl::amg_family::aggregation,
                                            sl::amg_family::classical};
constexpr sl::amg_splitting every_amg_splitting[]{sl::amg_splitting::hmis, sl::amg_splitting::pmis};
constexpr sl::amg_smoother every_amg_smoother[]{
    sl::amg_smoother::automatic,    sl::amg_smoother::chebyshev,
    sl::amg_smoother::jacobi,       sl::amg_smoother::l1_jacobi,
    sl::amg_smoother::gauss_seidel, sl::amg_smoother::symmetric_gauss_seidel};
constexpr sl::amg_precision every_amg_precision[]{
    sl::amg_precision::automatic, sl::amg_precision::single, sl::amg_precision::full};
constexpr sl::amg_sparsify every_amg_sparsify[]{sl::amg_sparsify::none,
                                                sl::amg_sparsify::non_galerkin,
                                                sl::amg_sparsify::sparse, sl::amg_sparsify::hybrid};
struct of_amg_options : sl::amg_options {
  using amg_options::family, amg_options::strength, amg_options::splitting,
      amg_options::aggressive_levels, amg_options::truncation, amg_options::smoother,
      amg_options::sweeps, amg_options::block_size, amg_options::near_nullspace,
      amg_options::coordinates, amg_options::coarsest_rows, amg_options::max_levels,
      amg_options::precision, amg_options::sparsify, amg_options::drop_tolerances,
      amg_options::profile, amg_options::progress;
};
struct of_adaptive_options : sl::adaptive_options {
  using adaptive_options::slowest_rate, adaptive_options::window;
};
struct of_amg_level : sl::amg_level {
  using amg_level::rows, amg_level::nnz, amg_level::active_ranks, amg_level::traffic,
      amg_level::drop_tolerance;
};
struct of_amg_report : sl::amg_report {
  using amg_report::levels, amg_report::operator_complexity, amg_report::coarsening,
      amg_report::smoother, amg_report::block_size, amg_report::modes, amg_report::single_precision,
      amg_report::direct_coarse_solve;
};
struct of_amg_cost : sl::amg_cost {
  using amg_cost::intranode_messages, amg_cost::intranode_bytes, amg_cost::internode_messages,
      amg_cost::internode_bytes, amg_cost::collectives, amg_cost::computation_seconds,
      amg_cost::communication_seconds;
};
struct of_amg_profile : sl::amg_profile {
  using amg_profile::cycles, amg_profile::setup, amg_profile::solve;
};
}  // namespace in_amg_options

#include <sparloom/mpi/p2p.hpp>
namespace in_mpi_p2p {
struct of_p2p : sl::p2p {
  using p2p::team_type, p2p::open;
};
}  // namespace in_mpi_p2p

#include <sparloom/solve/linear_system.hpp>
namespace in_solve_linear_system {
struct of_identity : sl::identity {
  using identity::apply;
};
}  // namespace in_solve_linear_system

#include <sparloom/storage/automatic.hpp>
namespace in_storage_automatic {
struct of_automatic : sl::automatic {
  using automatic::store;
};
}  // namespace in_storage_automatic

#include <sparloom/model/automatic_tap.hpp>
namespace in_model_automatic_tap {
struct of_automatic_tap : sl::automatic_tap<sl::local> {
  using automatic_tap::team_type, automatic_tap::routes, automatic_tap::model, automatic_tap::inner,
      automatic_tap::open;
};
}  // namespace in_model_automatic_tap

#include <sparloom/mpi/collective.hpp>
namespace in_mpi_collective {
struct of_collective : sl::collective {
  using collective::team_type, collective::routes, collective::open;
};
}  // namespace in_mpi_collective

#include <sparloom/io/matrix_market_header.hpp>
namespace in_io_matrix_market_header {
using sl::read_matrix_market_header;
struct of_matrix_market_header : sl::matrix_market_header {
  using matrix_market_header::rows, matrix_market_header::cols, matrix_market_header::complex;
};
}  // namespace in_io_matrix_market_header

#include <sparloom/mpi/one_sided.hpp>
namespace in_mpi_one_sided {
using sl::put, sl::get;
}

#include <sparloom/solve/nullspace.hpp>
namespace in_solve_nullspace {
struct of_nullspace : sl::nullspace<double> {
  using nullspace::of_components, nullspace::remove_from;
};
}  // namespace in_solve_nullspace

#include <sparloom/io/matrix_market_write.hpp>
namespace in_io_matrix_market_write {
using sl::write_matrix_market, sl::write_vector, sl::write_dense;
}

#include <sparloom/io/gallery.hpp>
namespace in_io_gallery {
using sl::is_gallery_name, sl::gallery, sl::gallery_coordinates;
}

#include <sparloom/runtime/options.hpp>
namespace in_runtime_options {
using sl::TextOptions, sl::set_option, sl::describe_options;
struct of_option_description : sl::option_description {
  using option_description::key, option_description::value, option_description::accepts,
      option_description::meaning;
};
}  // namespace in_runtime_options

#include <sparloom/solve/solver.hpp>
namespace in_solve_solver {
struct of_matrix_free : sl::matrix_free<void (*)(std::span<const double>, std::span<double>)> {
  using matrix_free::team, matrix_free::apply;
};
}  // namespace in_solve_solver

#include <sparloom/matrix/redistribute.hpp>
namespace in_matrix_redistribute {
using sl::Entries, sl::balanced_by_nonzeros, sl::redistribute;
}

#include <sparloom/solve/richardson.hpp>
namespace in_solve_richardson {
using sl::richardson;
}

#include <sparloom/solve/bicgstab.hpp>
namespace in_solve_bicgstab {
using sl::bicgstab;
}

#include <sparloom/solve/cg.hpp>
namespace in_solve_cg {
using sl::cg, sl::flexible_cg;
}

#include <sparloom/solve/pipelined_cg.hpp>
namespace in_solve_pipelined_cg {
using sl::single_reduction_cg, sl::pipelined_cg;
}

#include <sparloom/solve/gmres.hpp>
namespace in_solve_gmres {
using sl::gmres;
}

#include <sparloom/matrix/summa.hpp>
namespace in_matrix_summa {
using sl::gemm;
struct of_gemm_options : sl::gemm_options<double> {
  using gemm_options::alpha, gemm_options::beta, gemm_options::op_a, gemm_options::op_b,
      gemm_options::overlap, gemm_options::panel;
};
}  // namespace in_matrix_summa

#include <sparloom/io/matrix_market_read.hpp>
namespace in_io_matrix_market_read {
using sl::read_matrix_market, sl::read_vector, sl::read_dense;
struct of_read_options : sl::read_options {
  using read_options::progress;
};
}  // namespace in_io_matrix_market_read

#include <sparloom/amg/adaptive.hpp>
namespace in_amg_adaptive {
using sl::Restorable, sl::adaptive_solve;
}

#include <sparloom/amg/splitting.hpp>
namespace in_amg_splitting {
using sl::Splitting;
struct of_pmis : sl::pmis {
  using pmis::name, pmis::split;
};
struct of_hmis : sl::hmis {
  using hmis::name, hmis::split;
};
}  // namespace in_amg_splitting

#include <sparloom/io/matrix_market.hpp>

#include <sparloom/io/edge_list.hpp>
namespace in_io_edge_list {
using sl::read_edge_list, sl::read_graph;
struct of_graph_options : sl::graph_options {
  using graph_options::weighted, graph_options::undirected, graph_options::used_ids_only;
};
struct of_graph_rows : sl::graph_rows {
  using graph_rows::links, graph_rows::ids;
};
}  // namespace in_io_edge_list

#include <sparloom/matrix/reordering.hpp>
namespace in_matrix_reordering {
struct of_reordering : sl::reordering {
  using reordering::owners, reordering::permute, reordering::to_new, reordering::to_user;
};
}  // namespace in_matrix_reordering

#include <sparloom/graph/metis.hpp>
namespace in_graph_metis {
using sl::metis_partition;
}

#include <sparloom/model/forecast.hpp>
namespace in_model_forecast {
using sl::forecast;
struct of_forecast_options : sl::forecast_options {
  using forecast_options::ranks, forecast_options::ranks_per_node, forecast_options::owners,
      forecast_options::scalar_bytes, forecast_options::model;
};
struct of_product_forecast : sl::product_forecast {
  using product_forecast::traffic, product_forecast::grid, product_forecast::nnz_max,
      product_forecast::imbalance, product_forecast::local_seconds,
      product_forecast::communication_seconds, product_forecast::communication_seconds_max,
      product_forecast::seconds;
};
struct of_composition_forecast : sl::composition_forecast {
  using composition_forecast::partitioner, composition_forecast::transport,
      composition_forecast::product;
};
}  // namespace in_model_forecast

#include <sparloom/model/measure.hpp>
namespace in_model_measure {
struct of_calibration_options : sl::calibration_options {
  using calibration_options::nodes_per_switch, calibration_options::uplinks,
      calibration_options::repeats;
};
}  // namespace in_model_measure

#include <sparloom/graph/cuthill_mckee.hpp>
namespace in_graph_cuthill_mckee {
using sl::reverse_cuthill_mckee;
}

#include <sparloom/mpi/calibrate.hpp>
namespace in_mpi_calibrate {
using sl::calibrate;
}

#include <sparloom/matrix/basic_matrix.hpp>
namespace in_matrix_basic_matrix {
struct of_basic_matrix : sl::basic_matrix<double> {
  using basic_matrix::value_type, basic_matrix::rows, basic_matrix::cols, basic_matrix::nnz,
      basic_matrix::local_rows, basic_matrix::local_cols, basic_matrix::local_nnz,
      basic_matrix::grid, basic_matrix::team, basic_matrix::row_owners, basic_matrix::column_owners,
      basic_matrix::make_vector, basic_matrix::apply, basic_matrix::apply_transpose,
      basic_matrix::apply_adjoint, basic_matrix::to_rows, basic_matrix::traffic,
      basic_matrix::time_phases, basic_matrix::phase_times;
};
}  // namespace in_matrix_basic_matrix

#include <sparloom/matrix/algebra.hpp>
namespace in_matrix_algebra {
using sl::transpose, sl::adjoint, sl::product;
}

#include <sparloom/matrix/spmm.hpp>
namespace in_matrix_spmm {
using sl::product;
struct of_spmm : sl::spmm<double> {
  using spmm::apply;
};
}  // namespace in_matrix_spmm

#include <sparloom/matrix/attention.hpp>
namespace in_matrix_attention {
struct of_attention_options : sl::attention_options {
  using attention_options::key_width, attention_options::value_width, attention_options::scale;
};
struct of_attention : sl::attention<double> {
  using attention::sample, attention::softmax, attention::weigh, attention::apply,
      attention::weights;
};
}  // namespace in_matrix_attention

#include <sparloom/matrix/grid_spmm.hpp>
namespace in_matrix_grid_spmm {
struct of_dense_tile : sl::dense_tile {
  using dense_tile::first_row, dense_tile::rows, dense_tile::first_column, dense_tile::cols,
      dense_tile::size;
};
struct of_grid_spmm : sl::grid_spmm<double> {
  using grid_spmm::input_tile, grid_spmm::output_tile, grid_spmm::apply;
};
}  // namespace in_matrix_grid_spmm

#include <sparloom/solve/smoother.hpp>
namespace in_solve_smoother {
using sl::Sweeps, sl::Smoother;
struct of_smoother_input : sl::smoother_input<double> {
  using smoother_input::matrix, smoother_input::diagonal, smoother_input::absolute_row_sums,
      smoother_input::radius;
};
struct of_relaxation : sl::relaxation<double> {
  using relaxation::symmetric;
};
}  // namespace in_solve_smoother

#include <sparloom/spectral/pagerank.hpp>
namespace in_spectral_pagerank {
using sl::pagerank, sl::top_nodes;
struct of_pagerank_options : sl::pagerank_options<double> {
  using pagerank_options::damping, pagerank_options::tolerance, pagerank_options::max_iterations,
      pagerank_options::weighted, pagerank_options::personalisation;
};
struct of_pagerank_result : sl::pagerank_result<double> {
  using pagerank_result::scores, pagerank_result::status, pagerank_result::iterations,
      pagerank_result::error_bound, pagerank_result::converged;
};
struct of_ranked_node : sl::ranked_node {
  using ranked_node::id, ranked_node::score;
};
}  // namespace in_spectral_pagerank

#include <sparloom/amg/level.hpp>
namespace in_amg_level {
using sl::Coarsening;
}

#include <sparloom/solve/hermitian.hpp>
namespace in_solve_hermitian {
using sl::is_hermitian;
}

#include <sparloom/solve/polynomial.hpp>
namespace in_solve_polynomial {
struct of_jacobi : sl::jacobi {
  using jacobi::sweeps, jacobi::weight, jacobi::prepare;
};
struct of_l1_jacobi : sl::l1_jacobi {
  using l1_jacobi::sweeps, l1_jacobi::prepare;
};
struct of_chebyshev : sl::chebyshev {
  using chebyshev::degree, chebyshev::lower, chebyshev::prepare;
};
}  // namespace in_solve_polynomial

#include <sparloom/graph/components.hpp>
namespace in_graph_components {
using sl::find_nullspace;
}

#include <sparloom/solve/gauss_seidel.hpp>
namespace in_solve_gauss_seidel {
constexpr sl::sweep every_sweep[]{sl::sweep::forward, sl::sweep::backward, sl::sweep::symmetric};
struct of_gauss_seidel : sl::gauss_seidel {
  using gauss_seidel::order, gauss_seidel::sweeps, gauss_seidel::symmetric, gauss_seidel::prepare;
};
}  // namespace in_solve_gauss_seidel

#include <sparloom/amg/interpolation.hpp>
namespace in_amg_interpolation {
using sl::Interpolation;
}

#include <sparloom/amg/extended_i.hpp>
namespace in_amg_extended_i {
struct of_extended_i : sl::extended_i {
  using extended_i::name, extended_i::interpolate;
};
}  // namespace in_amg_extended_i

#include <sparloom/amg/multipass.hpp>
namespace in_amg_multipass {
struct of_direct : sl::direct {
  using direct::name, direct::interpolate;
};
}  // namespace in_amg_multipass

#include <sparloom/graph/multicolour.hpp>
namespace in_graph_multicolour {
struct of_multicolour_gauss_seidel : sl::multicolour_gauss_seidel {
  using multicolour_gauss_seidel::order, multicolour_gauss_seidel::sweeps,
      multicolour_gauss_seidel::symmetric, multicolour_gauss_seidel::prepare;
};
}  // namespace in_graph_multicolour

#include <sparloom/graph/diagnose.hpp>
namespace in_graph_diagnose {
using sl::diagnose;
struct of_diagnosis : sl::diagnosis {
  using diagnosis::square, diagnosis::hermitian, diagnosis::asymmetry,
      diagnosis::positive_diagonals, diagnosis::negative_diagonals, diagnosis::zero_diagonals,
      diagnosis::zero_rows, diagnosis::floating_components, diagnosis::scale_ratio,
      diagnosis::imbalance, diagnosis::ghosts_per_row, diagnosis::findings;
};
}  // namespace in_graph_diagnose

#include <sparloom/spectral/svd.hpp>
namespace in_spectral_svd {
using sl::svd;
struct of_svd_options : sl::svd_options {
  using svd_options::tolerance, svd_options::max_iterations;
};
struct of_svd_result : sl::svd_result<double> {
  using svd_result::values, svd_result::residuals, svd_result::left, svd_result::right,
      svd_result::status, svd_result::iterations, svd_result::converged;
};
}  // namespace in_spectral_svd

#include <sparloom/amg/aggregation.hpp>
namespace in_amg_aggregation {
struct of_aggregation : sl::aggregation {
  using aggregation::strength, aggregation::coarsen, aggregation::describe;
};
}  // namespace in_amg_aggregation

#include <sparloom/matrix/matrix.hpp>
namespace in_matrix_matrix {
using sl::ibee;
struct of_matrix
    : sl::matrix<double, sl::csr, sl::partition::block_rows, sl::local, sl::schedule::block> {
  using matrix::team_type, matrix::policies;
};
}  // namespace in_matrix_matrix

#include <sparloom/amg/classical.hpp>
namespace in_amg_classical {
struct of_classical : sl::classical<sl::pmis, sl::direct> {
  using classical::strength, classical::aggressive_levels, classical::truncation,
      classical::coarsen, classical::describe;
};
}  // namespace in_amg_classical

#include <sparloom/mpi/compositions.hpp>
namespace in_mpi_compositions {
using sl::bra, sl::bca, sl::bba, sl::bba_aligned, sl::summa;
}

#include <sparloom/runtime/policies.hpp>
namespace in_runtime_policies {
using sl::runtime_matrix;
struct of_any_storage : sl::any_storage {
  using any_storage::store;
};
struct of_any_schedule : sl::any_schedule {
  using any_schedule::assign;
};
struct of_any_partitioner : sl::any_partitioner {
  using any_partitioner::place;
};
struct of_any_transport : sl::any_transport {
  using any_transport::team_type, any_transport::open, any_transport::routes;
};
}  // namespace in_runtime_policies

#include <sparloom/amg/amg.hpp>
namespace in_amg_amg {
struct of_amg : sl::amg<double> {
  using amg::update, amg::restorable, amg::restore, amg::report, amg::profile, amg::symmetric;
};
}  // namespace in_amg_amg

#include <sparloom/adapters/eigen.hpp>
namespace in_adapters_eigen {
using sl::EigenSparse, sl::EigenVector, sl::from_eigen, sl::span_of;
struct of_eigen_amg : sl::eigen_amg<double> {
  using eigen_amg::vector_type, eigen_amg::analyzePattern, eigen_amg::factorize, eigen_amg::compute,
      eigen_amg::solve, eigen_amg::info, eigen_amg::options;
};
}  // namespace in_adapters_eigen

#include <sparloom/sparloom.hpp>

#include <sparloom/mpi.hpp>

// What the preconditioners inherit.
template <class M>
struct inherited : M {
  using M::apply, M::team, M::local_rows, M::local_cols;
};
template struct inherited<sl::amg<double>>;
template struct inherited<sl::relaxation<double>>;
