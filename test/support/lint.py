"""lint.py BUILD_DIR [FILE]...: the checks behind `./run lint`, on the given files or on all."""

import bisect
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "test"))
from layers_test import LAYERS, LIBRARY, layer_of

BUILD = Path(sys.argv[1]).resolve()
SCRATCH = BUILD / "lint"
SCRIPTS = [ROOT / "run", ROOT / ".ci/run", ROOT / "test/support/netns-mpirun"]
SERIAL_LAYERS = LAYERS[:LAYERS.index("graph")]
BATCH_SIZE = 12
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


def complaints(*command, stdin=None):
    """The output of a command if it fails, or else nothing."""
    done = subprocess.run(command, cwd=BUILD, input=stdin, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return (done.stdout or f"{command[0]} ended with {done.returncode}") if done.returncode else ""


def compiles_alone(header):
    name = header.relative_to(LIBRARY).as_posix()
    used = SCRATCH / (name.replace("/", "_") + ".d")
    found = complaints(*WIDEST, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only",
                       "-MD", "-MF", used, "-xc++", "-", stdin=f"#include <sparloom/{name}>\n")
    if not found and layer_of(name) in SERIAL_LAYERS:
        if heavy := re.search(r"\S*(/boost/\S*\.hpp|/mpi\.h\b)", used.read_text()):
            return f"{header}: error: must build without MPI and Boost, but uses {heavy[0]}"
    return found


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


def can_batch(source):
    """Whether the source is a whole program that means the same inside a namespace."""
    whole = source.name.endswith("_test.cpp") or source.parent == ROOT / "examples"
    binding = r"^(#(?!include|pragma omp)|namespace [\w:]+ \{|template <>)"
    return whole and not re.search(binding, source.read_text("utf-8"), re.MULTILINE)


def tidy_batch(sources):
    """Most of clang-tidy's time goes on included code, so it reads several programs as one: all
    their includes, then each in a namespace of its own."""
    texts = [source.read_text("utf-8") for source in sources]
    includes = {}
    for source, text in zip(sources, texts):
        for line in INCLUDE.finditer(text):
            beside = source.parent / line[1]
            includes[f'#include "{beside}"' if beside.is_file() else line[0]] = None
    lines, starts = list(includes), []
    for number, text in enumerate(texts):
        lines.append(f"namespace program_{number} {{")
        starts.append(len(lines))
        lines += [*INCLUDE.sub("", text).split("\n"), "}"]
    unit = SCRATCH / ("_".join(sources[0].relative_to(ROOT).parts))
    unit.write_text("\n".join(lines) + "\n", "utf-8")

    # Inside a namespace `main` is an ordinary function, which would have to return a value.
    found = tidy(unit, WIDEST, "--checks=-clang-diagnostic-return-type")
    if "[clang-diagnostic-error]" in found:  # perhaps only because they share a file
        return "".join(tidy(source, COMMANDS[source]) for source in sources)

    def true_place(place):
        number = max(bisect.bisect_left(starts, int(place[1])) - 1, 0)
        return f"{sources[number]}:{int(place[1]) - starts[number]}"

    return re.sub(re.escape(str(unit)) + r":(\d+)", true_place, found)


def checks(files):
    """The checks that `files` need, the slowest first."""
    code = [file for file in files if file.suffix in (".cpp", ".hpp")]
    headers = [file for file in code if LIBRARY in file.parents]
    sources = [file for file in code if file.suffix == ".cpp"]
    batched = [source for source in sources if source in COMMANDS and can_batch(source)]
    batches = -(-len(batched) // BATCH_SIZE)
    for first in range(batches):
        yield partial(tidy_batch, batched[first::batches])
    for source in sources:
        if source not in COMMANDS:
            yield partial(str, f"{source}: error: no meson.build lists this file")
        elif source not in batched:
            yield partial(tidy, source, COMMANDS[source])
    if headers:
        yield partial(tidy_headers, headers)
    for header in headers:
        yield partial(compiles_alone, header)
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
        for found in pool.map(lambda check: check(), checks(files)):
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
