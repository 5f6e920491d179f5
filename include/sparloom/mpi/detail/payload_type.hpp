#pragma once

#include <boost/mpi/config.hpp>  // mpi.h, without the C++ bindings and their warnings

#include <cstring>

#include <sparloom/core/detail/reduction_payload.hpp>

namespace sparloom::detail {

/// The datatype and the operation by which MPI reduces a `reduction_payload`. They last until
/// MPI_Finalize.
class mpi_payload_type {
 public:
  static const mpi_payload_type& instance() {
    static mpi_payload_type made;
    return made;
  }

  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;

 private:
  mpi_payload_type() {
    MPI_Type_contiguous(sizeof(reduction_payload), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(merge, 1, &op);
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
    MPI_Comm_free_keyval(&key);
  }

  // `count` is at most 1. MPI need not align what it takes for bytes, so they are copied.
  // NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature
  static void merge(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
    if (*count == 0) return;
    reduction_payload one;
    reduction_payload other;
    std::memcpy(static_cast<void*>(&one), in_out, sizeof one);
    std::memcpy(static_cast<void*>(&other), in, sizeof other);
    one.merge(other);
    std::memcpy(in_out, &one, sizeof one);
  }

  static int at_finalize(MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*state*/) {
    auto* made = static_cast<mpi_payload_type*>(attribute);
    MPI_Op_free(&made->op);
    return MPI_Type_free(&made->type);
  }
};

}  // namespace sparloom::detail
