! The functions of sparloom.h. Those of one family differ only in the types of their arrays.
abstract interface
  integer(c_int) function creation(team, rows, entries, offsets, columns, values, flags, matrix) bind(c)
    import
    type(c_ptr), value :: team
    type(*), intent(in) :: offsets(*), columns(*), values(*)
    integer(c_int64_t), value :: rows, entries
    integer(c_int), value :: flags
    type(c_ptr) :: matrix
  end function
  integer(c_int) function list_setting(team, matrix, length, values) bind(c)
    import
    type(c_ptr), value :: team, matrix
    type(*), intent(in) :: values(*)
    integer(c_int64_t), value :: length
  end function
  integer(c_int) function table_setting(team, matrix, length, width, values) bind(c)
    import
    type(c_ptr), value :: team, matrix
    integer(c_int64_t), value :: length
    integer(c_int), value :: width
    real(c_double), intent(in) :: values(*)
  end function
  integer(c_int) function rows_setting(team, matrix, rows, cols, entries, offsets, columns, values, flags) bind(c)
    import
    type(c_ptr), value :: team, matrix
    integer(c_int64_t), value :: rows, cols, entries
    integer(c_int64_t), intent(in) :: offsets(*), columns(*)
    real(c_double), intent(in) :: values(*)
    integer(c_int), value :: flags
  end function
  integer(c_int) function solution(team, solver, options, rows, count, b, x, results) bind(c)
    import
    type(c_ptr), value :: team, solver
    type(*), intent(in) :: b(*)
    type(*) :: x(*)
    character(kind=c_char), intent(in) :: options(*)
    integer(c_int64_t), value :: rows
    integer(c_int), value :: count
    type(sparloom_result) :: results(*)
  end function
  integer(c_int) function destruction(handle) bind(c)
    import
    type(c_ptr) :: handle
  end function
end interface

procedure(creation), bind(c, name='sparloom_matrix_create_d32') :: c_matrix_create_d32
procedure(creation), bind(c, name='sparloom_matrix_create_d64') :: c_matrix_create_d64
procedure(creation), bind(c, name='sparloom_matrix_create_z32') :: c_matrix_create_z32
procedure(creation), bind(c, name='sparloom_matrix_create_z64') :: c_matrix_create_z64
procedure(list_setting), bind(c, name='sparloom_matrix_refill_d') :: c_matrix_refill_d
procedure(list_setting), bind(c, name='sparloom_matrix_refill_z') :: c_matrix_refill_z
procedure(list_setting), bind(c, name='sparloom_matrix_set_fields') :: c_matrix_set_fields
procedure(table_setting), bind(c, name='sparloom_matrix_set_coordinates') :: c_matrix_set_coordinates
procedure(table_setting), bind(c, name='sparloom_matrix_set_near_nullspace') :: c_matrix_set_near_nullspace
procedure(list_setting), bind(c, name='sparloom_matrix_set_nodes') :: c_matrix_set_nodes
procedure(table_setting), bind(c, name='sparloom_matrix_set_nullspace') :: c_matrix_set_nullspace
procedure(rows_setting), bind(c, name='sparloom_matrix_set_gradient') :: c_matrix_set_gradient
procedure(rows_setting), bind(c, name='sparloom_matrix_set_schur') :: c_matrix_set_schur
procedure(solution), bind(c, name='sparloom_solve_d') :: c_solve_d
procedure(solution), bind(c, name='sparloom_solve_z') :: c_solve_z
procedure(destruction), bind(c, name='sparloom_team_destroy') :: c_team_destroy
procedure(destruction), bind(c, name='sparloom_matrix_destroy') :: c_matrix_destroy
procedure(destruction), bind(c, name='sparloom_solver_destroy') :: c_solver_destroy

interface
  type(c_ptr) function c_message() bind(c, name='sparloom_message')
    import
  end function
  integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
    import
    type(c_ptr), value :: text
  end function
  integer(c_int) function c_team_create(threads, team) bind(c, name='sparloom_team_create')
    import
    integer(c_int), value :: threads
    type(c_ptr) :: team
  end function
  integer(c_int) function c_team_create_on(comm, threads, team) bind(c, name='sparloom_team_create_fortran')
    import
    integer(c_int), value :: comm, threads
    type(c_ptr) :: team
  end function
  integer(c_int) function c_solver_create(team, matrix, options, solver) bind(c, name='sparloom_solver_create')
    import
    type(c_ptr), value :: team, matrix
    character(kind=c_char), intent(in) :: options(*)
    type(c_ptr) :: solver
  end function
end interface
