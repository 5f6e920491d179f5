! Calls every subroutine of the module, on ranks that each hold the block [4 -1; -2 4].
program calls
  use, intrinsic :: iso_fortran_env, only: int64, dp => real64
  use mpi
  use sparloom
  implicit none
  real(dp), parameter :: values(4) = [4, -1, -2, 4], solution(2, 2) = reshape([1, 2, 3, 1], [2, 2])
  real(dp), parameter :: b(2, 2) = reshape([2, 6, 11, -2], [2, 2])
  complex(dp), parameter :: i = (0, 1)
  integer, parameter :: offsets(3) = [1, 3, 5]
  type(sparloom_team) :: team
  type(sparloom_matrix) :: A, none
  type(sparloom_solver) :: solver
  type(sparloom_result) :: result
  type(sparloom_result), allocatable :: results(:)
  integer :: rank, provided, stat, columns(4), short
  real(dp) :: x(2, 2), errors(2)
  complex(dp) :: z(2, 2)

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, stat)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, stat)
  columns = 2 * rank + [1, 2, 1, 2]
  short = merge(1, 0, rank == 1)
  call sparloom_team_create(team, stat, comm=MPI_COMM_WORLD, threads=1)

  call sparloom_matrix_create(team, offsets, [columns, -7], [values, values], A, stat, refillable=.true.)
  call sparloom_solver_create(team, A, solver, stat, 'rtol=1e-12')
  x = 0
  call sparloom_solve(team, solver, b, x, stat, results=results)
  call check(stat == sparloom_ok .and. all(abs(x - solution) < 1e-9), 'columns')
  call check(size(results) == 2 .and. all(results%converged == 1) .and. sparloom_message() == '', 'results')
  errors = norm2(x - solution, 1) / norm2(solution, 1)
  associate (estimates => results%error_estimate)
    call check(all(estimates < 1e-12_dp .or. (estimates < 100 * errors .and. errors < 100 * estimates)), 'estimates')
  end associate
  call sparloom_matrix_refill(team, A, [2 * values, values], stat)
  call sparloom_solve(team, solver, b(:, 2), x(1, :), stat, result=result)
  call check(all(abs(2 * x(1, :) - solution(:, 2)) < 1e-9) .and. result%iterations > 0, 'a strided x, after a refill')
  call sparloom_solve(team, solver, b(:, 2), x(:, 2), stat, 'max_iterations=0')
  call check(stat == sparloom_not_converged, 'no iterations')

  call sparloom_solve(team, solver, b(:, 1), x(:2 - short, 1), stat)
  call refused('two arrays differ in size, on rank 1')
  call sparloom_solve(team, solver, b, x(:, :2 - short), stat)
  call refused('two arrays differ in size, on rank 1')
  call sparloom_matrix_create(team, offsets, columns, values(:4 - short), none, stat)
  call refused('on rank 1 end at 5, but there are 3')
  call sparloom_matrix_refill(team, merge(none, A, rank == 2), values, stat)
  call refused('the matrix is null on rank 2')
  call sparloom_matrix_set_coordinates(team, A, b(:1, :), stat)
  call refused('dimensions')
  call sparloom_matrix_set_near_nullspace(team, A, b(:1, :), stat)
  call refused('rows is 1, but the matrix has 2')
  call sparloom_matrix_set_nullspace(team, A, b(:1, :), stat)
  call refused('rows is 1, but the matrix has 2')
  call sparloom_matrix_set_nodes(team, A, [1], stat)
  call refused('rows is 1, but the matrix has 2')
  call sparloom_matrix_set_gradient(team, A, 9, [1, 1, 1, 1], columns, values, stat)
  call refused('rows is negative or above')
  call sparloom_matrix_set_schur(team, A, 9, [1, 1, 1, 1], columns, values, stat)
  call refused('rows is negative or above')
  call sparloom_solve(team, solver, [0.0_dp, 14.0_dp], x(:, 1), stat, 'trans=T')
  call check(stat == sparloom_ok .and. all(abs(x(:, 1) - [1, 2]) < 1e-9), 'the transpose')
  call sparloom_destroy(A)

  call sparloom_matrix_create(team, offsets - 1_int64, columns - 1_int64, values, A, stat, zero_based=.true.)
  call sparloom_matrix_set_fields(team, A, [1, 2], stat)
  call renew('preconditioner=field_split')
  call sparloom_solve(team, solver, b, x, stat)
  call check(stat == sparloom_ok .and. all(abs(x - solution) < 1e-9), '64 bits from 0, with fields')

  call sparloom_matrix_create(team, offsets, columns, i * values, A, stat)
  call renew('')
  call sparloom_solve(team, solver, b + 0 * i, z, stat)
  call check(stat == sparloom_ok .and. all(abs(i * z - solution) < 1e-9), 'complex')

  call sparloom_matrix_create(team, int(offsets, int64), int(columns, int64), i * values, A, stat, refillable=.true.)
  call sparloom_matrix_refill(team, A, (1 + i) * values, stat)
  call renew('')
  call sparloom_solve(team, solver, b(:, 1) + 0 * i, z(:, 1), stat)
  call check(stat == sparloom_ok .and. all(abs((1 + i) * z(:, 1) - solution(:, 1)) < 1e-9), 'complex, 64 bits')

  call sparloom_destroy(solver)
  call sparloom_destroy(team)
  deallocate (results)
  call MPI_Finalize(stat)
  print '(a)', 'passed'

contains

  subroutine check(fact, what)
    logical, intent(in) :: fact
    character(*), intent(in) :: what
    if (.not. fact) error stop what // ': ' // sparloom_message()
  end subroutine

  subroutine refused(words)
    character(*), intent(in) :: words
    call check(index(sparloom_message(), words) > 0, words)
    call check(stat == sparloom_error, words)
  end subroutine

  ! A solver of A, which outlives A.
  subroutine renew(options)
    character(*), intent(in) :: options
    call sparloom_destroy(solver)
    call sparloom_solver_create(team, A, solver, stat, 'rtol=1e-12 ' // options)
    call sparloom_destroy(A)
    x = 0
    z = 0
  end subroutine
end program
