"""The command line. Every module in commands/ is a sub-command, with

    its docstring               the help
    measure(session)            runs the workers
    report(results, page)       makes tables, targets and plots of whatever has been measured
"""

import argparse
import importlib
import os
import sys
from pathlib import Path

from .page import Page
from .problems import GROUPS
from .results import Results
from .session import Session

COMMANDS = {path.stem: importlib.import_module(f"driver.commands.{path.stem}")
            for path in sorted(Path(__file__).with_name("commands").glob("[!_]*.py"))}
QUICK = {"mesh": ["tet_gmsh:300000"], "spmv": ["jumps:160", "nas:B"], "solve": ["poisson7:100"]}


def parse():
    helps = {name: command.__doc__.splitlines()[0] for name, command in COMMANDS.items()}
    helps["all"] = "Every benchmark."
    helps["report"] = "Measures nothing, and reports the saved results."
    quick = "; ".join(f"{name} on {' and '.join(on)}" for name, on in QUICK.items())
    parser = argparse.ArgumentParser(
        prog="bench", formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="commands:\n" + "".join(f"  {name:14}{text}\n" for name, text in helps.items())
        + f"\nWith no command: {quick}.")
    words = lambda text: text.split(",")
    parser.add_argument("build", type=Path, metavar="BUILD_DIR")
    parser.add_argument("commands", nargs="*", metavar="COMMAND")
    parser.add_argument("-p", "--problems", type=words, metavar="A,B",
                        help=f"gallery names, files, or the groups {', '.join(GROUPS)}")
    parser.add_argument("-l", "--libraries", type=words, metavar="A,B",
                        help="libraries, or patterns for contenders, as in 'hypre,sparloom 2x1'")
    parser.add_argument("-r", "--repeats", type=int, default=3,
                        help="fresh processes for each contender (default: 3)")
    parser.add_argument("-c", "--cores", type=int, default=min(2, len(os.sched_getaffinity(0))),
                        help="cores for every contender (default: 2)")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR",
                        help="for results.json, report.md and the plots (default: BUILD_DIR/results)")
    parser.add_argument("-m", "--merge", action="store_true",
                        help="add to the saved results instead of replacing them")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS",
                        help="for each process (default: 600)")
    options = parser.parse_intermixed_args()
    if unknown := set(options.commands) - set(helps):
        parser.error(f"there is no command '{unknown.pop()}'; choose from {', '.join(helps)}")
    if min(options.repeats, options.cores) < 1:
        parser.error("--repeats and --cores must be at least 1")
    options.output = options.output or options.build / "results"
    return options


def plan(options):
    """The commands to run, each with its problems; None stands for its own choice."""
    if not options.commands:
        return {name: options.problems or on for name, on in QUICK.items()}
    return {name: options.problems for name in COMMANDS
            if name in options.commands or "all" in options.commands}


def main():
    options = parse()
    saved = options.output / "results.json"
    only_report = "report" in options.commands
    if only_report and not saved.is_file():
        sys.exit(f"bench: there is no {saved}")
    results = Results(saved, keep=options.merge or only_report)
    earlier = len(results.samples)
    if not only_report:
        for name, problems in plan(options).items():
            COMMANDS[name].measure(Session(name, problems, options, results))

    page = Page(options.output)
    page.text(results.describe())
    for name, command in COMMANDS.items():
        if mine := results.of(name):
            page.heading(name)
            command.report(mine, page)
            page.failures(mine.failures())
    print(page.finish())
    fresh = results.samples[earlier:]
    return 1 if any(s["library"] in ("sparloom", "virtual") and not s["correct"] for s in fresh) else 0
