! sparloom from Fortran 2018, over sparloom.h, which says what each call does. See docs/c.md.
!
! A subroutine whose first argument is a team is collective. Sizes come from the arrays, and indices
! count from 1. `stat` gets sparloom_ok, sparloom_not_converged or sparloom_error.
module sparloom
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: sparloom_message, sparloom_team_create, sparloom_matrix_create, sparloom_matrix_refill, &
            sparloom_matrix_set_coordinates, sparloom_matrix_set_near_nullspace, &
            sparloom_matrix_set_fields, sparloom_matrix_set_nodes, sparloom_matrix_set_nullspace, &
            sparloom_matrix_set_gradient, sparloom_matrix_set_schur, sparloom_solver_create, sparloom_solve, sparloom_destroy

  integer, parameter, public :: sparloom_ok = 0, sparloom_not_converged = 1, sparloom_error = 2
  integer, parameter :: dp = c_double, i4 = c_int32_t, i8 = c_int64_t

  type, public :: sparloom_team
    type(c_ptr), private :: handle = c_null_ptr
  end type
  type, public :: sparloom_matrix
    type(c_ptr), private :: handle = c_null_ptr
    integer(i8), private :: entries = 0  ! of this rank
  end type
  type, public :: sparloom_solver
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, public, bind(c) :: sparloom_result
    integer(c_int) :: converged = 0, iterations = 0
    real(c_double) :: relative_residual = 1, error_estimate = huge(1.0_c_double)
  end type

  interface sparloom_matrix_create
    module procedure create_d32, create_d64, create_z32, create_z64
  end interface
  interface sparloom_matrix_refill
    module procedure refill_d, refill_z
  end interface
  interface sparloom_solve
    module procedure solve_d, solve_z, solve_columns_d, solve_columns_z
  end interface
  interface sparloom_destroy
    module procedure destroy_team, destroy_matrix, destroy_solver
  end interface

  include 'sparloom_h.inc'

contains

  ! Why this thread's latest call did not give sparloom_ok. Local.
  function sparloom_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_message(), letters, [c_strlen(c_message())])
    message = transfer(letters, repeat(' ', size(letters)))
  end function

  ! The ranks of `comm`, which for mpi_f08 is comm%mpi_val. Without one, this process alone.
  subroutine sparloom_team_create(team, stat, comm, threads)
    type(sparloom_team), intent(out) :: team
    integer, intent(out) :: stat
    integer, intent(in), optional :: comm, threads
    integer(c_int) :: wanted
    wanted = 0
    if (present(threads)) wanted = threads
    if (present(comm)) then
      stat = c_team_create_on(comm, wanted, team%handle)
    else
      stat = c_team_create(wanted, team%handle)
    end if
  end subroutine

  subroutine create_d32(team, offsets, columns, values, matrix, stat, refillable, zero_based)
    integer(i4), intent(in) :: offsets(:), columns(:)
    real(dp), intent(in) :: values(:)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(out) :: matrix
    integer, intent(out) :: stat
    logical, intent(in), optional :: refillable, zero_based
    matrix%entries = used(int(offsets, i8), size(columns, kind=i8), size(values, kind=i8))
    stat = c_matrix_create_d32(team%handle, size(offsets, kind=i8) - 1, matrix%entries, offsets, columns, values, &
                               flags(refillable, zero_based), matrix%handle)
  end subroutine

  subroutine create_d64(team, offsets, columns, values, matrix, stat, refillable, zero_based)
    integer(i8), intent(in) :: offsets(:), columns(:)
    real(dp), intent(in) :: values(:)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(out) :: matrix
    integer, intent(out) :: stat
    logical, intent(in), optional :: refillable, zero_based
    matrix%entries = used(int(offsets, i8), size(columns, kind=i8), size(values, kind=i8))
    stat = c_matrix_create_d64(team%handle, size(offsets, kind=i8) - 1, matrix%entries, offsets, columns, values, &
                               flags(refillable, zero_based), matrix%handle)
  end subroutine

  subroutine create_z32(team, offsets, columns, values, matrix, stat, refillable, zero_based)
    integer(i4), intent(in) :: offsets(:), columns(:)
    complex(dp), intent(in) :: values(:)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(out) :: matrix
    integer, intent(out) :: stat
    logical, intent(in), optional :: refillable, zero_based
    matrix%entries = used(int(offsets, i8), size(columns, kind=i8), size(values, kind=i8))
    stat = c_matrix_create_z32(team%handle, size(offsets, kind=i8) - 1, matrix%entries, offsets, columns, values, &
                               flags(refillable, zero_based), matrix%handle)
  end subroutine

  subroutine create_z64(team, offsets, columns, values, matrix, stat, refillable, zero_based)
    integer(i8), intent(in) :: offsets(:), columns(:)
    complex(dp), intent(in) :: values(:)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(out) :: matrix
    integer, intent(out) :: stat
    logical, intent(in), optional :: refillable, zero_based
    matrix%entries = used(int(offsets, i8), size(columns, kind=i8), size(values, kind=i8))
    stat = c_matrix_create_z64(team%handle, size(offsets, kind=i8) - 1, matrix%entries, offsets, columns, values, &
                               flags(refillable, zero_based), matrix%handle)
  end subroutine

  subroutine refill_d(team, matrix, values, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    real(dp), intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = c_matrix_refill_d(team%handle, matrix%handle, min(size(values, kind=i8), matrix%entries), values)
  end subroutine

  subroutine refill_z(team, matrix, values, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    complex(dp), intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = c_matrix_refill_z(team%handle, matrix%handle, min(size(values, kind=i8), matrix%entries), values)
  end subroutine

  subroutine sparloom_matrix_set_coordinates(team, matrix, xyz, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    real(dp), intent(in) :: xyz(:, :)  ! (dimension, node)
    integer, intent(out) :: stat
    stat = c_matrix_set_coordinates(team%handle, matrix%handle, size(xyz, 2, i8), size(xyz, 1), xyz)
  end subroutine

  subroutine sparloom_matrix_set_near_nullspace(team, matrix, modes, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    real(dp), intent(in) :: modes(:, :)  ! (row, vector)
    integer, intent(out) :: stat
    stat = c_matrix_set_near_nullspace(team%handle, matrix%handle, size(modes, 1, i8), size(modes, 2), modes)
  end subroutine

  subroutine sparloom_matrix_set_fields(team, matrix, fields, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    integer(c_int), intent(in) :: fields(:)  ! from 1
    integer, intent(out) :: stat
    stat = c_matrix_set_fields(team%handle, matrix%handle, size(fields, kind=i8), fields - 1)
  end subroutine

  subroutine sparloom_matrix_set_nodes(team, matrix, nodes, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    integer, intent(in) :: nodes(:)  ! from 1
    integer, intent(out) :: stat
    stat = c_matrix_set_nodes(team%handle, matrix%handle, size(nodes, kind=i8), nodes - 1_i8)
  end subroutine

  subroutine sparloom_matrix_set_nullspace(team, matrix, vectors, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    real(dp), intent(in) :: vectors(:, :)  ! (row, vector)
    integer, intent(out) :: stat
    stat = c_matrix_set_nullspace(team%handle, matrix%handle, size(vectors, 1, i8), size(vectors, 2), vectors)
  end subroutine

  subroutine sparloom_matrix_set_gradient(team, matrix, cols, offsets, columns, values, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    integer, intent(in) :: cols, offsets(:), columns(:)
    real(dp), intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = c_matrix_set_gradient(team%handle, matrix%handle, size(offsets, kind=i8) - 1, int(cols, i8), &
      used(int(offsets, i8), size(columns, kind=i8), size(values, kind=i8)), &
      int(offsets, i8), int(columns, i8), values, flags())
  end subroutine

  subroutine sparloom_matrix_set_schur(team, matrix, cols, offsets, columns, values, stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    integer, intent(in) :: cols, offsets(:), columns(:)
    real(dp), intent(in) :: values(:)
    integer, intent(out) :: stat
    stat = c_matrix_set_schur(team%handle, matrix%handle, size(offsets, kind=i8) - 1, int(cols, i8), &
      used(int(offsets, i8), size(columns, kind=i8), size(values, kind=i8)), &
      int(offsets, i8), int(columns, i8), values, flags())
  end subroutine

  subroutine sparloom_solver_create(team, matrix, solver, stat, options)
    type(sparloom_team), intent(in) :: team
    type(sparloom_matrix), intent(in) :: matrix
    type(sparloom_solver), intent(out) :: solver
    integer, intent(out) :: stat
    character(*), intent(in), optional :: options
    stat = c_solver_create(team%handle, matrix%handle, c_text(options), solver%handle)
  end subroutine

  subroutine solve_d(team, solver, b, x, stat, options, result)
    real(dp), intent(in) :: b(:)
    real(dp), intent(inout) :: x(:)
    type(sparloom_team), intent(in) :: team
    type(sparloom_solver), intent(in) :: solver
    integer, intent(out) :: stat
    character(*), intent(in), optional :: options
    type(sparloom_result), intent(out), optional :: result
    type(sparloom_result) :: found(1)
    stat = solution_of(team, solver, .false., agreed(shape(b, i8), shape(x, i8)), b, x, found, options)
    if (present(result)) result = found(1)
  end subroutine

  subroutine solve_columns_d(team, solver, b, x, stat, options, results)
    real(dp), intent(in) :: b(:, :)
    real(dp), intent(inout) :: x(:, :)
    type(sparloom_team), intent(in) :: team
    type(sparloom_solver), intent(in) :: solver
    integer, intent(out) :: stat
    character(*), intent(in), optional :: options
    type(sparloom_result), allocatable, intent(out), optional :: results(:)
    type(sparloom_result) :: found(size(b, 2))
    stat = solution_of(team, solver, .false., agreed(shape(b, i8), shape(x, i8)), b, x, found, options)
    if (present(results)) results = found
  end subroutine

  subroutine solve_z(team, solver, b, x, stat, options, result)
    complex(dp), intent(in) :: b(:)
    complex(dp), intent(inout) :: x(:)
    type(sparloom_team), intent(in) :: team
    type(sparloom_solver), intent(in) :: solver
    integer, intent(out) :: stat
    character(*), intent(in), optional :: options
    type(sparloom_result), intent(out), optional :: result
    type(sparloom_result) :: found(1)
    stat = solution_of(team, solver, .true., agreed(shape(b, i8), shape(x, i8)), b, x, found, options)
    if (present(result)) result = found(1)
  end subroutine

  subroutine solve_columns_z(team, solver, b, x, stat, options, results)
    complex(dp), intent(in) :: b(:, :)
    complex(dp), intent(inout) :: x(:, :)
    type(sparloom_team), intent(in) :: team
    type(sparloom_solver), intent(in) :: solver
    integer, intent(out) :: stat
    character(*), intent(in), optional :: options
    type(sparloom_result), allocatable, intent(out), optional :: results(:)
    type(sparloom_result) :: found(size(b, 2))
    stat = solution_of(team, solver, .true., agreed(shape(b, i8), shape(x, i8)), b, x, found, options)
    if (present(results)) results = found
  end subroutine

  ! Each C function is called in one place only: gfortran 12 forgets `value` in a second.
  integer function solution_of(team, solver, is_complex, rows, b, x, found, options) result(stat)
    type(sparloom_team), intent(in) :: team
    type(sparloom_solver), intent(in) :: solver
    logical, intent(in) :: is_complex
    integer(i8), intent(in) :: rows
    type(*), intent(in) :: b(*)
    type(*) :: x(*)
    type(sparloom_result), intent(inout) :: found(:)
    character(*), intent(in), optional :: options
    if (is_complex) then
      stat = c_solve_z(team%handle, solver%handle, c_text(options), rows, size(found), b, x, found)
    else
      stat = c_solve_d(team%handle, solver%handle, c_text(options), rows, size(found), b, x, found)
    end if
  end function

  subroutine destroy_team(team)
    type(sparloom_team), intent(inout) :: team
    integer :: stat
    stat = c_team_destroy(team%handle)
  end subroutine

  subroutine destroy_matrix(matrix)
    type(sparloom_matrix), intent(inout) :: matrix
    integer :: stat
    stat = c_matrix_destroy(matrix%handle)
  end subroutine

  subroutine destroy_solver(solver)
    type(sparloom_solver), intent(inout) :: solver
    integer :: stat
    stat = c_solver_destroy(solver%handle)
  end subroutine

  ! The first extent of two arrays, or -1 if their shapes differ, which every rank is then told.
  pure integer(i8) function agreed(first, second)
    integer(i8), intent(in) :: first(:), second(:)
    agreed = merge(first(1), -1_i8, all(first == second))
  end function

  ! The entries that the offsets span, in arrays that may be longer. Of shorter ones C's checks complain.
  pure integer(i8) function used(offsets, columns, values)
    integer(i8), intent(in) :: offsets(:), columns, values
    used = min(columns, values)
    if (size(offsets) > 0) used = min(used, max(offsets(size(offsets)) - offsets(1), 0_i8))
  end function

  pure integer(c_int) function flags(refillable, zero_based)
    logical, intent(in), optional :: refillable, zero_based
    integer, parameter :: one_based_flag = 1, refillable_flag = 2
    flags = one_based_flag
    if (present(zero_based)) flags = merge(0, one_based_flag, zero_based)
    if (present(refillable)) flags = flags + merge(refillable_flag, 0, refillable)
  end function

  pure function c_text(text)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable :: c_text
    c_text = c_null_char
    if (present(text)) c_text = text // c_null_char
  end function
end module
