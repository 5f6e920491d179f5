#pragma once

#include <boost/mpi/config.hpp>  // mpi.h, without the C++ bindings and their warnings

#pragma push_macro("I")  // <complex.h> defines it, and Boost names template parameters so
#undef I
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <boost/mpi/group.hpp>
#pragma pop_macro("I")
