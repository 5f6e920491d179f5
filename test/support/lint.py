"""lint.py BUILD_DIR [FILE]...: the checks behind `./run lint`, on the given files or on all."""

import bisect
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "test"))
from layers_test import LAYERS, LIBRARY, layer_of

BUILD = Path(sys.argv[1]).resolve()
SCRATCH = BUILD / "lint"
SCRIPTS = [ROOT / "run", ROOT / ".ci/run", ROOT / "test/support/netns-mpirun"]
SERIAL_LAYERS = LAYERS[:LAYERS.index("graph")]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMMON_HEADERS = ["mpi/team.hpp", "amg/level.hpp", "matrix/basic_matrix.hpp", "matrix/assemble.hpp",
                  "core/team.hpp", "core/scalar.hpp"]  # the largest first
INCLUDE = re.compile(r'^#include [<"](.*)[>"].*', re.MULTILINE)


def read_commands():
    """For each source that the build knows, the compiler and its flags."""
    commands = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        words = [word for word in words[:words.index("-MD")] if "diagnostics-color" not in word]
        commands[(BUILD / entry["file"]).resolve()] = words
    return commands


COMMANDS = read_commands()
WIDEST = COMMANDS[ROOT / "test/support/world_mpi_test.cpp"]  # sees all that the library can use


def target_of(source):
    """The first flag names the folder of the target's objects."""
    return next(word for word in COMMANDS[source] if word.startswith("-I"))


def complaints(*command, stdin=None):
    """The output of a command if it fails, or else nothing."""
    done = subprocess.run(command, cwd=BUILD, input=stdin, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return (done.stdout or f"{command[0]} ended with {done.returncode}") if done.returncode else ""


@cache
def reached_from(name):
    """All that the library's header `name` includes, directly or through others of its headers."""
    direct = {line[1] for line in INCLUDE.finditer((LIBRARY / name).read_text("utf-8"))}
    return direct.union(*(reached_from(other.removeprefix("sparloom/")) for other in direct
                          if other.startswith("sparloom/")))


def precompile(name):
    unit = SCRATCH / name.replace("/", "_")
    unit.write_text(f"#include <sparloom/{name}>\n")
    return complaints(*WIDEST, *STRICT, "-xc++-header", unit, "-o", f"{unit}.gch")


def compiles_alone(header, precompiled):
    """Starting from a header that this one includes anyway cannot hide a missing include."""
    name = header.relative_to(LIBRARY).as_posix()
    reached = reached_from(name)
    if layer_of(name) in SERIAL_LAYERS:
        if heavy := [other for other in reached if other.startswith(("boost/", "mpi.h"))]:
            return f"{header}: error: must build without MPI and Boost, but uses {heavy[0]}"
    start = [f"-include{SCRATCH / base.replace('/', '_')}" for base in precompiled
             if f"sparloom/{base}" in reached]
    return complaints(*WIDEST, *STRICT, *start[:1], "-fsyntax-only", "-xc++", "-",
                      stdin=f"#include <sparloom/{name}>\n")


def tidy(source, command, *options):
    flags = [word for word in command if word.startswith("-")
             or word.startswith("/") and Path(word).is_dir()]
    found = complaints("clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options,
                       source, "--", *flags, "-Wno-error", "-Wno-unknown-warning-option")
    return re.sub(r"^\d+ (warning|error).* generated\.\n", "", found, flags=re.MULTILINE)


def tidy_headers(headers):
    unit = SCRATCH / "headers.cpp"
    unit.write_text("".join(f'#include "{header}"\n' for header in headers))
    return tidy(unit, WIDEST)


def is_small_program(source):
    """Whether the source is a whole program that means the same inside a namespace."""
    whole = source.name.endswith("_test.cpp") or source.parent == ROOT / "examples"
    binding = r"^(#(?!include|pragma omp)|namespace [\w:]+ \{|template <>)"
    return whole and not re.search(binding, source.read_text("utf-8"), re.MULTILINE)


def tidy_together(sources):
    """Most of clang-tidy's time goes on included code, so it reads several sources as one: the
    parts of one target, or small programs, each in a namespace of its own."""
    if len(sources) == 1:
        return tidy(sources[0], COMMANDS[sources[0]])
    apart = is_small_program(sources[0])
    texts = [source.read_text("utf-8") for source in sources]
    includes = {}
    for source, text in zip(sources, texts):
        for line in INCLUDE.finditer(text):
            beside = source.parent / line[1]
            includes[f'#include "{beside}"' if beside.is_file() else line[0]] = None
    lines, starts = list(includes) if apart else [], []
    for number, text in enumerate(texts):
        lines += [f"namespace program_{number} {{"] * apart
        starts.append(len(lines))
        lines += (INCLUDE.sub("", text) if apart else text).split("\n") + ["}"] * apart
    unit = SCRATCH / ("_".join(sources[0].relative_to(ROOT).parts))
    unit.write_text("\n".join(lines) + "\n", "utf-8")

    # Inside a namespace `main` is an ordinary function, which would have to return a value.
    flags = [word for source in sources for word in COMMANDS[source]]
    found = tidy(unit, [*flags, *(f"-iquote{source.parent}" for source in sources)],
                 "--checks=-clang-diagnostic-return-type,-readability-duplicate-include")

    def true_place(place):
        number = max(bisect.bisect_left(starts, int(place[1])) - 1, 0)
        return f"{sources[number]}:{int(place[1]) - starts[number]}"

    return re.sub(re.escape(str(unit)) + r":(\d+)", true_place, found)


def checks(files, precompiled):
    """The checks that `files` need, the slowest first."""
    code = [file for file in files if file.suffix in (".cpp", ".hpp")]
    headers = [file for file in code if LIBRARY in file.parents]
    groups = defaultdict(list)
    for source in (file for file in code if file.suffix == ".cpp"):
        if source in COMMANDS:
            groups["small" if is_small_program(source) else target_of(source)].append(source)
        else:
            yield partial(str, f"{source}: error: no meson.build lists this file")
    for sources in sorted(groups.values(), key=len, reverse=True):
        yield partial(tidy_together, sources)
    if headers:
        yield partial(tidy_headers, headers)
    for header in headers:
        yield partial(compiles_alone, header, precompiled)
    if code:
        yield partial(complaints, "clang-format", "--dry-run", "--Werror", *code)
    if scripts := [file for file in files if file in SCRIPTS]:
        yield partial(complaints, "shellcheck", *scripts)


def main():
    SCRATCH.mkdir(exist_ok=True)
    files = [Path(name).resolve() for name in sys.argv[2:]] or SCRIPTS + sorted(
        file for folder in ("include", "test", "examples", "benchmarks")
        for file in (ROOT / folder).rglob("*.[ch]pp"))
    if unknown := [f for f in files if not f.is_file()]:
        sys.exit(f"lint: {unknown[0]} is not a file")
    failures, seen = 0, set()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        precompiled = COMMON_HEADERS if len(files) > 4 * len(COMMON_HEADERS) else []
        for found in [*pool.map(precompile, precompiled)] + [
                *pool.map(lambda check: check(), checks(files, precompiled))]:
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
