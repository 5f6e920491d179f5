"""A folder of include/sparloom includes only itself and those before it in LAYERS."""

import re
import unittest
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1] / "include" / "sparloom"
UMBRELLA = "."  # the headers directly in include/sparloom
LAYERS = ["core", "schedule", "storage", "comm", "partition", "matrix", "solve", "analysis", "amg",
          "pc", "automatic", "spectral", "model", "io", "graph", "mpi", "runtime", "adapters", UMBRELLA, "instantiate"]
CONFINED = {"mpi.h": "mpi", "boost/mpi": "mpi", "boost/graph": "graph", "metis.h": "graph",
            "dmumps_c.h": "mpi", "zmumps_c.h": "mpi", "ptscotch.h": "mpi", "scotch/": "mpi",
            "slu_": "pc", "Eigen/": "adapters"}


def layer_of(header):
    return header.split("/")[0] if "/" in header else UMBRELLA


def faults(header, text):
    """What is wrong with the includes of `header`, a path below include/sparloom."""
    layer = layer_of(header)
    if layer not in LAYERS:
        yield f"{header} is in no known layer"
        return
    for bracket, name in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', text, re.MULTILINE):
        if bracket == '"':
            yield f"{header} includes {name} in quotes"
        elif name.startswith("sparloom/"):
            if layer_of(name.removeprefix("sparloom/")) not in LAYERS[:LAYERS.index(layer) + 1]:
                yield f"{header} includes {name} from a later layer"
        for prefix, home in CONFINED.items():
            if name.startswith(prefix) and layer not in (home, UMBRELLA):
                yield f"{header} includes {name}, which belongs in {home}/"


class Layers(unittest.TestCase):
    def test_the_library_keeps_its_order(self):
        headers = sorted(LIBRARY.rglob("*.hpp"))
        self.assertTrue(headers)
        found = [fault for path in headers
                 for fault in faults(path.relative_to(LIBRARY).as_posix(), path.read_text("utf-8"))]
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_the_examples_and_products_use_public_names_only(self):
        sources = [path for folder in ["examples", "subprojects/program", "subprojects/bindings"]
                   for path in sorted((LIBRARY.parents[1] / folder).rglob("*.[ch]pp"))]
        self.assertTrue(sources)
        private = re.compile(r"\bdetail::|::detail\b|\b(engine|backend|local_rows)_of\(")
        self.assertEqual([path.name for path in sources if private.search(path.read_text("utf-8"))], [])

    def test_each_kind_of_fault_is_seen(self):
        for header, include in [("core/a.hpp", "<sparloom/comm/b.hpp>"),
                                ("runtime/a.hpp", "<sparloom/mpi.hpp>"),
                                ("comm/a.hpp", '"../io/b.hpp"'),
                                ("graph/a.hpp", "<mpi.h>"),
                                ("amg/a.hpp", "<boost/graph/graph_traits.hpp>"),
                                ("misc/a.hpp", "<vector>")]:
            with self.subTest(header=header, include=include):
                self.assertEqual(len(list(faults(header, f"#include {include}\n"))), 1)
