"""The package against SciPy's direct solver. python_test.py runs this."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from threading import Timer

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from numpy.testing import assert_allclose

import sparloom


def band(n):
    return sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))


def poisson(n):
    return sp.kronsum(band(n), band(n), "csr")


def truss(length, width):
    """Bars along the sides and diagonals of a grid that is held at one edge, and the grid's nodes."""
    nodes = np.indices((length, width)).reshape(2, -1).T
    K = sp.diags(np.repeat(nodes[:, 0] == 0, 2).astype(float))
    for along in (1, 0), (0, 1), (1, 1), (1, -1):
        [starts] = np.nonzero(((nodes + along >= 0) & (nodes + along < (length, width))).all(axis=1))
        each = sp.identity(len(nodes), format="csr")
        stretch = sp.kron(each[starts + width * along[0] + along[1]] - each[starts], [along])
        K = K + stretch.T @ stretch
    return K.tocsr(), nodes


A = poisson(30)
b = np.cos(np.arange(900.0))


class Package(unittest.TestCase):
    def assert_solves(self, A, b, x):
        self.assertEqual(np.shape(x), np.shape(b))
        exact = sla.splu(sp.csc_matrix(A, dtype=complex)).solve(np.asarray(b, complex))
        assert_allclose(x, exact, atol=1e-5 * abs(exact).max())

    def test_every_format_and_type(self):
        wide = A.copy()
        wide.indices, wide.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
        repeated = sp.csr_matrix((np.repeat(A.data / 2, 2), np.repeat(A.indices, 2), 2 * A.indptr))
        for matrix in [*map(A.asformat, "csr csc coo bsr dia dok lil".split()), sp.csr_array(A), sp.coo_array(A),
                       A.astype(int), A.astype(np.float32), A + 1j * sp.identity(900), wide, repeated]:
            with self.subTest(repr(matrix)):
                self.assert_solves(matrix, b, sparloom.solve(matrix, b))

    def test_no_input_is_changed(self):
        """SciPy sorts indices and sums duplicates in place, in calls as harmless as astype."""
        values, columns, offsets = [1.0, 3.0, 1.0, 2.0, 3.0], [1, 0, 0, 0, 1], [0, 3, 5]
        for matrix in [sp.csr_matrix((values, columns, offsets)), sp.csc_matrix((values, columns, offsets)),
                       sp.bsr_matrix((np.reshape(values, (5, 1, 1)), columns, offsets)),
                       sp.coo_matrix((values, ([0, 0, 0, 1, 1], columns)))]:
            with self.subTest(matrix.format):
                inputs = _, real, imaginary = matrix, np.array([1.0, 2.0]), np.array([1j, 1])
                before = pickle.dumps(inputs)
                for side, start in (real, real), (real, imaginary), (imaginary, None):
                    assert_allclose(matrix.toarray() @ sparloom.solve(matrix, side, start), side, atol=1e-7)
                sparloom.Solver(matrix).update(matrix)
                sparloom.amg(matrix).matvec(imaginary)
                self.assertEqual(pickle.dumps(inputs), before)

    def test_every_kind_of_right_side(self):
        several = np.stack([b, b**2, 0 * b], axis=1)
        for given in [list(b), several, several[:, 1], several[:, :1], np.arange(900), b * (1 + 2j), b.astype(">f8")]:
            self.assert_solves(A, given, sparloom.solve(A, given))
        self.assert_solves(A, several, sparloom.solve(A, sp.csc_matrix(several)))

    def test_a_solver_reports_and_is_reused(self):
        solver = sparloom.Solver(A, rtol=1e-4, threads=2, direct=False)
        x = solver.solve(b)
        report = solver.report
        self.assertEqual((report.status, report.solver, report.preconditioner), ("converged", "cg", "amg"))
        self.assertAlmostEqual(report.relative_residual, np.linalg.norm(b - A @ x) / np.linalg.norm(b))
        self.assertEqual([tried.iterations for tried in report.attempts], [report.iterations])
        exact = sla.spsolve(A, b)
        error = np.linalg.norm(x - exact) / np.linalg.norm(exact)
        self.assertTrue(error / 100 < report.error_estimate < 100 * error, (report.error_estimate, error))
        self.assertIsNot(solver.solve(b, x), x)
        self.assertEqual(solver.report.iterations, 0)
        shifted = A + sp.diags(np.linspace(0, 1, 900))
        solver.update(shifted)
        self.assert_solves(shifted, b, solver.solve(b, rtol=1e-10))

    def test_a_failure_carries_the_diagnosis_and_the_best_iterate(self):
        with self.assertRaisesRegex(sparloom.ConvergenceError, "iteration_limit.*Raise max_iterations") as caught:
            sparloom.solve(A, b, maxiter=2, direct=False)
        failure = pickle.loads(pickle.dumps(caught.exception))
        self.assertAlmostEqual(failure.report.relative_residual, np.linalg.norm(b - A @ failure.x) / np.linalg.norm(b))
        self.assertLess(failure.report.relative_residual, 0.5)

    def test_what_defeats_iteration_is_factored(self):
        random = np.random.RandomState(0)
        scattered = sp.random(1000, 1000, 0.004, random_state=random)
        indefinite = scattered + scattered.T + sp.diags(random.randn(1000))
        for matrix in indefinite, poisson(100) - 3.9 * sp.identity(10000):
            solver = sparloom.Solver(matrix)
            side = np.cos(np.arange(matrix.shape[0]))
            self.assert_solves(matrix, side, solver.solve(side))
            self.assertEqual(solver.report.preconditioner, "direct")
            solver.update(matrix + sp.diags(side))
            self.assert_solves(matrix + sp.diags(side), side, solver.solve(side))

    def test_a_solver_that_is_used_often_factors(self):
        matrix, side = sp.kronsum(band(80), band(80) + sp.diags([-0.5, 0.5], [-1, 1], (80, 80))), np.ones(6400)
        solver = sparloom.Solver(matrix, threads=1)
        used = [solver.solve(side).size and solver.report.preconditioner for _ in range(40)]
        self.assertEqual((used[0] == "direct", used[-1]), (False, "direct"))
        self.assert_solves(matrix, side, solver.solve(side))
        for shift in 1, 10, 100:  # one solve each does not pay for factors
            shifted = matrix + sp.diags(shift * np.cos(np.arange(6400))**2)
            solver.update(shifted)
            self.assert_solves(shifted, side, solver.solve(side))
        self.assertNotEqual(solver.report.preconditioner, "direct")

    def test_transposed_solves(self):
        matrix = A + sp.diags([0.3j, 0.2], [0, 1], A.shape)
        for direct in True, False:
            solver = sparloom.Solver(matrix, direct=direct)
            for trans, other in ("N", matrix), ("T", matrix.T), ("H", matrix.conj().T):
                self.assert_solves(other, b * (1 + 1j), solver.solve(b * (1 + 1j), trans=trans))
        M = sparloom.amg(matrix)
        assert_allclose([np.vdot(M.H @ b**2, b), (M.T @ b**2) @ b], b**2 @ (M @ b), 1e-4)
        before = M @ b
        M.update(2 * matrix)
        assert_allclose(2 * (M @ b), before, 1e-3, 1e-4)

    def test_the_habits_of_scipy(self):
        matrix = A + sp.diags([-0.1, 0.1], [-1, 1], A.shape)
        product = sla.aslinearoperator(matrix)
        cycle = sparloom.amg(A)
        for given, M in (product, None), (product, A), (product, cycle), (matrix, A), (matrix, cycle):
            residuals = []
            x = sparloom.solve(given, b, M=M, callback=residuals.append, callback_type="pr_norm", maxiter=500,
                               rtol=None, trans="T")
            self.assert_solves(matrix.T, b, x)
            self.assertTrue(residuals[-1] < 1e-7 and (M is None or len(residuals) < 120), len(residuals))
        with self.assertRaisesRegex(TypeError, "needs the rmatvec of A"):
            sparloom.solve(sla.LinearOperator(A.shape, A.dot), b, trans="H")
        for given, trans in (A, "N"), (matrix + 0.1j * sp.identity(len(b)), "T"):
            iterates = []
            x = sparloom.solve(given, b, b, callback=iterates.append, trans=trans, direct=False)
            assert_allclose(iterates[-1], x, 1e-6)
            self.assertGreater(np.linalg.norm(iterates[0] - x), 100 * np.linalg.norm(iterates[-2] - x))
        with self.assertRaises(ZeroDivisionError):
            sparloom.solve(A, b, callback=lambda x: 1 // 0)

    def test_a_gradient_and_a_nullspace(self):
        step, same = sp.diags([-1.0, 1.0], [0, 1], (39, 40)), sp.identity
        G = sp.vstack([sp.kron(step, same(40)), sp.kron(same(40), step)])
        curl = sp.hstack([sp.kron(same(39), step), -sp.kron(step, same(39))])
        matrix, side = curl.T @ curl + 1e-3 * same(3120), np.cos(np.arange(3120))
        solver = sparloom.Solver(matrix, gradient=G, coordinates=np.indices((40, 40)).reshape(2, -1).T, direct=False)
        self.assert_solves(matrix, side, solver.solve(side))
        self.assertEqual(solver.report.preconditioner, "ams")
        scale = 2 + np.sin(np.arange(1600))
        singular, exact = sp.diags(scale) @ G.T @ G @ sp.diags(scale), G.T @ side * scale
        solver = sparloom.Solver(singular, nullspace=1 / scale)
        assert_allclose(solver.solve(singular @ exact), exact, atol=1e-5)
        self.assertEqual(solver.report.nullspace_dimension, 1)

    def test_nested_options(self):
        solver = sparloom.Solver(A, solver="bicgstab", direct=False, pc={"type": "ilu", "levels": 900})
        self.assert_solves(A, b, solver.solve(b))
        self.assertEqual((solver.report.solver, solver.report.preconditioner), ("bicgstab", "ilu"))
        self.assertLessEqual(solver.report.iterations, 2)

    def test_hints(self):
        K, nodes = truss(160, 10)  # a beam bends, and so needs the rotations
        modes = np.zeros((3200, 3))
        modes[0::2, 0] = modes[1::2, 1] = 1
        modes[:, 2] = (nodes[:, ::-1] * [-1, 1]).ravel()
        iterations = []
        for hint in {}, {"coordinates": nodes}, {"near_nullspace": modes}:
            solver = sparloom.Solver(K, direct=False, **hint)
            solver.solve(np.ones(3200))
            iterations.append(solver.report.iterations)
        self.assertLess(2 * max(iterations[1:]), iterations[0])
        self.assert_solves(A, b, sparloom.solve(A, b, preconditioner="field_split", fields=np.arange(900) // 450))

    def test_amg_preconditions_the_solvers_of_scipy(self):
        for matrix, side in (A, b), (A, b * 1j), (A.astype(complex), b):
            M = sparloom.amg(matrix, drop_tolerances=[0.01, 0.1])
            self.assertIsInstance(M, sla.LinearOperator)
            for method in sla.cg, sla.bicg, sla.gmres:
                x, failed = method(matrix, side, M=M, maxiter=12, atol=0)
                self.assertEqual(failed, 0)
                self.assertLess(np.linalg.norm(side - matrix @ x), 2e-5 * np.linalg.norm(b))

    def test_bad_input(self):
        for kind, words, matrix, side, options in [
                (TypeError, "SciPy sparse matrix", A.toarray(), b, {}),
                (ValueError, "must be square", A[:5], b, {}),
                (ValueError, r"b has the shape \(899,\)", A, b[1:], {}),
                (ValueError, "x0 has 2 columns", A, b, {"x0": np.ones((900, 2))}),
                (TypeError, "b has the type <U", A, ["1"] * 900, {}),
                (ValueError, "row 0 .*nan", A * np.nan, b, {}),
                (ValueError, "did you mean 'rtol'", A, b, {"tol": 1e-3}),
                (ValueError, "coordinates", A, b, {"coordinates": np.ones((7, 2))}),
                (sparloom.ConvergenceError, "non_finite", A, b * np.inf, {})]:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                sparloom.solve(matrix, side, **options)
        with self.assertRaisesRegex(TypeError, "complex128, where float64"):
            sparloom.Solver(A).solve(b * 1j)

    def test_another_thread_runs_and_can_interrupt(self):
        """Without either, this would take days, and the alarm would end it."""
        matrix = band(100000)
        solver = sparloom.Solver(matrix, solver="richardson", preconditioner="jacobi")
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        signal.alarm(60)
        Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        with self.assertRaises(KeyboardInterrupt):
            solver.solve(np.ones(100000), fixed_steps=10**9, max_iterations=10**9)
        signal.alarm(0)
        self.assertEqual(abs(solver.solve(np.zeros(100000))).max(), 0)

    def test_a_forked_child_solves(self):
        matrix, side = poisson(150), np.ones(22500)  # large enough for threads
        x = sparloom.solve(matrix, side, threads=2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert_allclose(pool.apply_async(sparloom.solve, (matrix, side), {"threads": 2}).get(60), x)

    def test_python_exits_while_daemon_threads_solve(self):
        """One is within a solve and one between many, while a destructor keeps Python exiting."""
        code = """if 1:
            import sys, threading, time, numpy as np, scipy.sparse as sp, sparloom
            A, b = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (9999, 9999), "csr"), np.ones(9999)
            def solve(**options):
                while True:
                    sparloom.solve(A, A @ b, threads=1, **options)
            class Slow:
                def __del__(self, sleep=time.sleep):
                    sleep(0.2)
            sys.slow = Slow()
            endless = dict(solver="richardson", preconditioner="jacobi", fixed_steps=10**9, max_iterations=10**9)
            for options in endless, {}:
                threading.Thread(target=solve, kwargs=options, daemon=True).start()
            time.sleep(0.1)"""
        done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, timeout=60)
        self.assertEqual((done.returncode, done.stderr), (0, b""))

    def test_it_loads_no_mpi(self):
        self.assertNotIn("libmpi", Path("/proc/self/maps").read_text())


if __name__ == "__main__":
    unittest.main()
