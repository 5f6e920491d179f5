# The program `sparloom`.
program_sources = files(
)

# Each NAME here is examples/NAME.cpp, and the tests run it. Those with MPI run on 2 ranks.
serial_examples = [
]
mpi_examples = [
]
