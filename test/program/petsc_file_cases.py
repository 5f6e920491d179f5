"""PETSc's binary files, written here from the format. test/bindings/ has one that PETSc writes."""

import math
import struct

from harness import ProgramCase, read_array

LENGTHS, COLUMNS, VALUES = [2, 1, 0, 2], [3, 0, 1, 0, 3], [1.0, 4.0, 2.0, -1.0, 5.0]


def packed(indices, values, index):
    if any(isinstance(value, complex) for value in values):
        values = [part for value in values for part in (value.real, value.imag)]
    return struct.pack(f">{len(indices)}{index}{len(values)}d", *indices, *values)


def matrix(head=(4, 4, 5), lengths=LENGTHS, columns=COLUMNS, values=VALUES, index="i"):
    return packed([1211216, *head, *lengths, *columns], values, index)


def vector(values, index="i"):
    return packed([1211214, len(values)], values, index)


def index_set(indices, index="i"):
    return packed([1211218, len(indices), *indices], [], index)


def pattern(rows):
    """A square matrix with these columns in its rows, 9 on the diagonal and 1 elsewhere."""
    values = [9.0 if i == j else 1.0 for i, row in enumerate(rows) for j in row]
    return matrix((len(rows), len(rows), len(values)), map(len, rows), sum(rows, []), values)


class PetscFiles(ProgramCase):
    def save(self, content, name="system"):
        (self.folder / name).write_bytes(content)
        return self.folder / name

    def test_indices_of_either_width_and_complex_values(self):
        out = self.folder / "y.mtx"
        for index, unit, ranks in ("i", 1, 1), ("q", 1, 3), ("i", 1j, 5), ("q", 1j, 1):
            with self.subTest(index=index, unit=unit):
                a = self.save(matrix(values=[unit * value for value in VALUES], index=index))
                x = self.save(vector([1.0, 2.0, 3.0, 4.0], index), "x")
                self.run_json("spmv", a, "--x", x, "--out", out, ranks=ranks)
                self.assertEqual(read_array(out), [8 * unit, 4 * unit, 0, 19 * unit])

    def test_the_right_side_is_the_first_vector_in_the_file_of_the_matrix(self):
        out = self.folder / "x.mtx"
        a = matrix((2, 2, 4), [2, 2], [0, 1, 0, 1], [2.0, 1.0, 0.0, 4.0])
        system = self.save(a + vector([4.0, 8.0]) + a + vector([0.0, 0.0]))
        for rhs, expected in ([], [1, 2]), (["--rhs", self.save(vector([2j, 0j]), "b")], [1j, 0]):
            self.run_json("solve", system, *rhs, "--out", out, ranks=2)
            for found, value in zip(read_array(out), expected, strict=True):
                self.assertAlmostEqual(found, value)

    def test_index_sets_are_skipped(self):
        out = self.folder / "x.mtx"
        for index, unit in ("i", 1.0), ("q", 1.0), ("i", 1j):
            objects = [matrix((1, 1, 1), [1], [0], [2 * unit], index), vector([6 * unit], index)]
            system = self.save(index_set([2, 0, 1], index).join([b"", *objects, b""]))
            self.run_json("solve", system, "--out", out, ranks=2)
            self.assertAlmostEqual(read_array(out)[0], 3)

    def test_what_may_be_half_of_a_symmetric_matrix_is_refused(self):
        for rows in ([[0, 1], [1, 2], [2]], [[0, 2], [1, 2], []],
                     [[0, 1, 2, 3], [0, 1, 2, 3], [2, 3], [2, 3]]):
            for ranks in 1, 3:
                self.assert_refused(["solve", self.save(pattern(rows))], "SBAIJ", ranks=ranks)
        for rows in ([[0], [1]], [[0], [0, 1]], [[0, 1], [0, 1], [2, 3], [2, 3]],
                     [[0, 1], [0, 1, 2], [1, 2, 3], [2, 3]]):
            self.run_json("solve", self.save(pattern(rows)), ranks=3)

    def test_a_truncated_or_inconsistent_file_is_refused(self):
        whole = matrix()
        for content, phrase, ranks in [
                (whole[:10], "truncated: it ends at byte 10, within the head", 1),
                (whole[:-1], "truncated: it ends at byte 91, within a 4 x 4 matrix of 5 entries", 2),
                (whole + vector([1.0] * 4)[:-8], "within a vector of length 4", 1),
                (whole + index_set([1, 2])[:-1], "within an index set of length 2", 1),
                (matrix(values=[1j] * 5)[:-8], "complex and truncated", 1),
                (matrix((2**62, 4, 2**62), index="q"), "truncated", 1),
                (matrix((4, -4, 5)), "declares a 4 x -4 matrix", 1),
                (matrix((4, 4, -1)), "dense matrix", 1),
                (matrix(lengths=[2, 1, 3, -1]), "row 3 (counted from 0) has the length -1", 3),
                (matrix(lengths=[2, 1, 1, 2]), "add up to 6, but the head declares 5", 1),
                (matrix(columns=[3, 0, 1, 0, 4]), "row 3 (counted from 0) has the column 4", 3),
                (matrix(values=[1, 4, math.nan, 1, 5]), "row 1 (counted from 0) has the value nan", 1),
                (whole + vector([1.0] * 3), "the vector has length 3, but length 4", 1),
                (whole + vector([1, 1, math.inf, 1]), "entry 2 (counted from 0) of the vector is inf", 1),
                (vector([1.0]), "holds no matrix", 1)]:
            with self.subTest(phrase):
                self.assert_refused(["solve", self.save(content)], "system: ", phrase, ranks=ranks)
