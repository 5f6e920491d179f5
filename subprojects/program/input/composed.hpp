#pragma once

#include "numbering.hpp"

namespace program {

/// A matrix as the common options compose it, and the way to and from its numbering.
template <sl::Scalar T>
struct composed {
  numbering order;
  sl::basic_matrix<T> matrix;
};

/// A solve may make too few products for a storage to pay.
enum class purpose { products, solve };

/// Local. Refuses common options that name no policy or do not fit the ranks.
void check_composition(const context& run);

/// Local. Whether `--balance` says nonzeros.
bool balances_nonzeros(const context& run);

/// Collective. Reorders, balances and distributes the rows, and reports the composition. It is
/// compiled for `double` and `complex`.
template <sl::Scalar T>
composed<T> compose(context& run, sl::csr_rows<T> rows, int node_size = 1,
                    purpose use = purpose::products);

}  // namespace program
