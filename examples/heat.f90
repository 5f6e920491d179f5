! Backward Euler for u_t = u_xx with u(0) = u(1) = 0, from sin(pi x), with a time step that doubles.
!
!   mpifort heat.f90 $(pkg-config --cflags --libs sparloom-fortran) && mpirun -n 2 ./a.out
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use sparloom
  implicit none
  integer, parameter :: rows = 500  ! of each rank
  real(real64), parameter :: pi = acos(-1.0_real64)
  type(sparloom_team) :: team
  type(sparloom_matrix) :: A
  type(sparloom_solver) :: solver
  integer :: provided, rank, ranks, stat, step, i, row, column, offsets(rows + 1)
  integer, allocatable :: columns(:)
  real(real64), allocatable :: mass(:), stiffness(:)
  real(real64) :: h, dt, u(rows), b(rows), exact(rows)

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  h = 1.0_real64 / (rows * ranks + 1)
  allocate (columns(0), mass(0), stiffness(0))
  offsets(1) = 1
  do i = 1, rows
    row = rank * rows + i
    do column = max(row - 1, 1), min(row + 1, rows * ranks)
      columns = [columns, column]
      mass = [mass, merge(1, 0, column == row) * 1.0_real64]
      stiffness = [stiffness, merge(2, -1, column == row) / h**2]
    end do
    offsets(i + 1) = size(columns) + 1
    u(i) = sin(pi * row * h)
  end do
  exact = u
  dt = 0.001_real64

  call sparloom_team_create(team, stat, comm=MPI_COMM_WORLD%mpi_val)
  if (stat /= sparloom_ok) error stop sparloom_message()
  call sparloom_matrix_create(team, offsets, columns, mass + dt * stiffness, A, stat, refillable=.true.)
  if (stat /= sparloom_ok) error stop sparloom_message()
  call sparloom_solver_create(team, A, solver, stat, options='rtol=1e-9')
  if (stat /= sparloom_ok) error stop sparloom_message()
  do step = 1, 5
    b = u
    call sparloom_solve(team, solver, b, u, stat)
    if (stat /= sparloom_ok) error stop sparloom_message()
    exact = exact / (1 + dt * (2 * sin(pi * h / 2) / h)**2)  ! the sine is an eigenvector
    dt = 2 * dt
    call sparloom_matrix_refill(team, A, mass + dt * stiffness, stat)
    if (stat /= sparloom_ok) error stop sparloom_message()
  end do
  call sparloom_destroy(solver)
  call sparloom_destroy(A)
  call sparloom_destroy(team)

  if (maxval(abs(u - exact)) > 1e-7_real64) error stop 'the sine has not decayed as it should'
  if (rank == 0) print '(a, f6.4)', 'the peak has fallen to ', maxval(u)
  call MPI_Finalize()
end program
