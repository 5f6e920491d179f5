"""lint.py BUILD_DIR [FILE]...: the checks behind `./run lint`, on the given files or on all."""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "test"))
from compile_commands import commands_of
from join import joined
from layers_test import LAYERS, LIBRARY, layer_of

BUILD = Path(sys.argv[1]).resolve()
SCRATCH = BUILD / "lint"
SCRIPTS = [ROOT / "run", ROOT / ".ci/run", ROOT / "test/support/netns-mpirun"]
SERIAL_LAYERS = LAYERS[:LAYERS.index("graph")]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
INCLUDE = re.compile(r'^#include [<"](.*)[>"].*', re.MULTILINE)
OLDER_PYTHON = {ROOT / name for name in (ROOT / "test/support/older_python.txt").read_text().split()}
# Reading one scalar's instances is enough, and the build compiles the others.
OTHER_SCALARS = re.compile(r"instantiate/(complex_|float\.)")

COMMANDS = {source: flags for source, _, flags in commands_of(BUILD)}
WIDEST = COMMANDS[ROOT / "test/adapters/eigen_mpi_test.cpp"]  # sees all that the library can use
CLANG_HEADERS = subprocess.check_output(["clang", "-print-file-name=include"], text=True).strip()
ALONE = ["clang++", *WIDEST, *STRICT]


def target_of(source):
    """The first flag names the folder of the target's objects."""
    return next(word for word in COMMANDS[source] if word.startswith("-I"))


def complaints(*command):
    """The output of a command if it fails, or else nothing."""
    done = subprocess.run(command, cwd=BUILD, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return (done.stdout or f"{command[0]} ended with {done.returncode}") if done.returncode else ""


@cache
def reached_from(name):
    """All that the library's header `name` includes, directly or through others of its headers."""
    direct = {line[1] for line in INCLUDE.finditer((LIBRARY / name).read_text("utf-8"))}
    return direct.union(*(reached_from(other.removeprefix("sparloom/")) for other in direct
                          if other.startswith("sparloom/")))


@cache
def weight(name):
    """Roughly the time to read a header with all that it includes, in bytes of the library."""
    return sum((LIBRARY.parent / other).stat().st_size if other.startswith("sparloom/")
               else 300_000 if "/" in other else 15_000
               for other in reached_from(name) | {f"sparloom/{name}"})


def worth_precompiling(names):
    """Takes the header that saves the others the most time, for as long as one saves any."""
    users = {name: [user for user in names if f"sparloom/{name}" in reached_from(user)] for name in names}
    saved = dict.fromkeys(names, 0)  # for each that is not taken

    def gain(name):
        return sum(max(0, weight(name) - saved[user]) for user in users[name] if user in saved) - saved[name]

    while saved and gain(best := max(saved, key=gain)) > 0:
        del saved[best]
        saved |= {user: max(saved[user], weight(best)) for user in users[best] if user in saved}
    return [name for name in names if name not in saved]


def compiles_alone(name, precompiled):
    """Starting from a header that this one includes anyway cannot hide a missing include. If it is
    itself among the `precompiled`, this writes its file."""
    reached = reached_from(name)
    if layer_of(name) in SERIAL_LAYERS:
        if heavy := [other for other in reached if other.startswith(("boost/", "mpi.h"))]:
            return f"{name}: error: must build without MPI and Boost, but uses {heavy[0]}"
    unit = SCRATCH / name.replace("/", "-")
    unit.write_text(f"#include <sparloom/{name}>\n")
    if name in precompiled:
        return complaints(*ALONE, "-fpch-instantiate-templates", "-xc++-header", unit, "-o", precompiled[name])
    base = max((base for base in precompiled if f"sparloom/{base}" in reached and precompiled[base].exists()),
               key=weight, default=None)
    start = ["-include-pch", precompiled[base]] if base else []
    return complaints(*ALONE, *start, "-fsyntax-only", "-xc++", unit)


def tidy(source, command, *options):
    flags = [word for word in command if word.startswith("-") and "san" not in word.split("/")[0]
             or word.startswith("/") and Path(word).is_dir()]
    flags.append("-DPETSC_HAVE_BROKEN_RECURSIVE_MACRO")  # or else PETSc redefines MPI's functions
    flags.append(f"-idirafter{CLANG_HEADERS}")  # for omp.h
    found = complaints("clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options,
                       source, "--", *flags, "-Wno-error", "-Wno-unknown-warning-option")
    return re.sub(r"^\d+ (warning|error).* generated\.\n", "", found, flags=re.MULTILINE)


def tidy_headers(headers):
    unit = SCRATCH / "headers.cpp"
    unit.write_text("".join(f'#include "{header}"\n' for header in headers))
    return tidy(unit, WIDEST)


def tidy_c(sources):
    flags = [word for word in COMMANDS[ROOT / "subprojects/bindings/petsc/plugin.cpp"] if not word.startswith("-std")]
    return tidy(sources[0], [*flags, "-std=c99"], *sources[1:])


def unread_by(sources, headers):
    """The headers that clang-tidy does not come across in the sources."""
    read = {line[1] for source in sources for line in INCLUDE.finditer(source.read_text("utf-8"))
            if line[1].startswith("sparloom/")}
    read = read.union(*(reached_from(name.removeprefix("sparloom/")) for name in read))
    return [header for header in headers if header.relative_to(LIBRARY.parent).as_posix() not in read]


def stands_alone(source):
    """Whether the source is a suite, an example or the like, which means the same inside a namespace."""
    return source.name.endswith(("_test.cpp", "through.cpp")) or any(
        ROOT / folder in source.parents for folder in ("examples", "subprojects/bindings"))


def tidy_together(sources):
    """Reads the suites and examples, or the parts of one target, as one file: most of the time
    goes on the headers that they share."""
    unit = SCRATCH / "_".join(sources[0].relative_to(ROOT).parts)
    lines = joined(sources, apart=stands_alone(sources[0])).split("\n")
    unit.write_text("\n".join(lines), "utf-8")
    flags = [word for source in sources for word in COMMANDS[source]]
    if not stands_alone(sources[0]):  # the library has its turn with the suites
        flags.append(f"-isystem{LIBRARY.parent}")
    found = tidy(unit, flags, "--checks=-readability-duplicate-include")

    def true_place(place):
        """clang-tidy does not follow #line."""
        for distance, line in enumerate(reversed(lines[:int(place[1]) - 1])):
            if start := re.match(r'#line (\d+) "(.*)"', line):
                return f"{start[2]}:{int(start[1]) + distance}"
        return place[0]

    return re.sub(re.escape(str(unit)) + r":(\d+)", true_place, found)


def checks(files, headers, precompiled):
    """The checks that `files` need, the slowest first. The `headers` are the library's among them."""
    code = [file for file in files if file.suffix in (".cpp", ".hpp")]
    groups = defaultdict(list)
    for source in (file for file in code if file.suffix == ".cpp"):
        if source in COMMANDS:
            groups["alone" if stands_alone(source) else target_of(source)].append(source)
        elif source != ROOT / "benchmarks/libraries/mkl.cpp":  # only ./run bench installs MKL
            yield partial(str, f"{source}: error: no meson.build lists this file")
    for sources in sorted(groups.values(), key=len, reverse=True):
        yield partial(tidy_together, sources)
    if unread := unread_by(groups["alone"], headers):
        yield partial(tidy_headers, unread)
    for name in (header.relative_to(LIBRARY).as_posix() for header in headers):
        if name not in precompiled:
            yield partial(compiles_alone, name, precompiled)
    plain_c = [file for file in files if file.suffix in (".c", ".h")]
    if sources := [file for file in plain_c if file.suffix == ".c"]:
        yield partial(tidy_c, sources)
    if code or plain_c:
        yield partial(complaints, "clang-format", "--dry-run", "--Werror", *code, *plain_c)
    python = [file for file in files if file.suffix == ".py" and file not in OLDER_PYTHON]
    if python:
        yield partial(complaints, "flake8", "--max-line-length=120", *python)
    typed = defaultdict(list)  # by folder, because two folders may have modules of one name
    for file in python:
        if ROOT / "test" not in file.parents and not re.search(r"^test_|_test$", file.stem):
            typed[file.parent].append(file)
    for modules in typed.values():
        yield partial(complaints, "mypy", "--disallow-untyped-defs", "--ignore-missing-imports",
                      "--follow-imports=silent", f"--cache-dir={os.devnull}", *modules)
    if scripts := [file for file in files if file in SCRIPTS]:
        yield partial(complaints, "shellcheck", *scripts)


def main():
    SCRATCH.mkdir(exist_ok=True)
    files = [Path(name).resolve() for name in sys.argv[2:]] or SCRIPTS + sorted(
        file for folder in ("include", "test", "examples", "subprojects/program", "subprojects/bindings",
                            "benchmarks")
        for pattern in ("*.[ch]pp", "*.[ch]", "*.py") for file in (ROOT / folder).rglob(pattern))
    if unknown := [f for f in files if not f.is_file()]:
        sys.exit(f"lint: {unknown[0]} is not a file")
    failures, seen = 0, set()
    headers = [file for file in files if LIBRARY in file.parents and file.suffix == ".hpp"
               and not OTHER_SCALARS.search(file.as_posix())]
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        precompiled = {name: Path(folder, name.replace("/", "-") + ".pch") for name in worth_precompiling(
            [header.relative_to(LIBRARY).as_posix() for header in headers])}
        for found in [*pool.map(partial(compiles_alone, precompiled=precompiled), precompiled)] + [
                *pool.map(lambda check: check(), checks(files, headers, precompiled))]:
            failures += bool(found)
            # A finding in a header comes from every source that includes it.
            for finding in re.split(r"^(?=\S+ error: )", found, flags=re.MULTILINE):
                if finding and finding not in seen:
                    seen.add(finding)
                    print(finding.rstrip(), flush=True)
    print(f"lint: {len(files)} files, " + (f"{failures} checks failed" if failures else "clean"))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
