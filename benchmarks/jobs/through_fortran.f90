! One solve through the Fortran module, for through.cpp, whose indices count from 0.
subroutine solve_in_fortran(comm, rows, offsets, columns, values, b, x) bind(c)
  use, intrinsic :: iso_c_binding
  use sparloom
  implicit none
  integer(c_int), value :: comm, rows
  integer(c_int), intent(in) :: offsets(rows + 1), columns(offsets(rows + 1))
  real(c_double), intent(in) :: values(size(columns)), b(rows)
  real(c_double), intent(inout) :: x(rows)
  type(sparloom_team) :: team
  type(sparloom_matrix) :: A
  type(sparloom_solver) :: solver
  integer :: stat  ! a failure shows in the residual

  call sparloom_team_create(team, stat, comm)
  call sparloom_matrix_create(team, offsets, columns, values, A, stat, zero_based=.true.)
  call sparloom_solver_create(team, A, solver, stat)
  call sparloom_solve(team, solver, b, x, stat)
  call sparloom_destroy(solver)
  call sparloom_destroy(A)
  call sparloom_destroy(team)
end subroutine
