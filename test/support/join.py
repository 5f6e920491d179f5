"""join.py [--programs] OUTPUT SOURCE...: writes the sources as one, each in a namespace of its own.

Most of a suite's time to compile goes on headers and templates that it shares with the others.
With --programs, each source has a `main`, and the first argument names the one to run.
"""

import argparse
import re
from pathlib import Path

PREAMBLE = re.compile(r".*^#include[^\n]*\n(#endif\n)?", re.MULTILINE | re.DOTALL)
QUOTED = re.compile(r'^#include "(.*?)"', re.MULTILINE)


def joined(sources: list[Path], apart: bool = True) -> str:
    """All the includes come first. The rest shares one namespace unless it is kept `apart`."""
    preambles, bodies = [], []
    for number, source in enumerate(sources):
        text = source.read_text("utf-8")
        preamble = found[0] if (found := PREAMBLE.match(text)) else ""
        first_line = preamble.count("\n") + 1
        body = f'#line {first_line} "{source}"\n{text[len(preamble):]}'
        for name in QUOTED.findall(preamble):
            if (source.parent / name).exists():
                preamble = preamble.replace(f'"{name}"', f'"{source.parent / name}"')
        preambles.append(f'#line 1 "{source}"\n{preamble}')
        bodies.append(f"namespace source_{number} {{\n{body}}}\n" if apart else body)
    return "".join(preambles + bodies)


def dispatch(sources: list[Path]) -> str:
    calls = "".join(f'  if (name == "{source.stem}") return source_{number}::main(argc - 1, argv + 1);\n'
                    for number, source in enumerate(sources))
    return ("#include <string>\nint main(int argc, char** argv) {\n"
            f'  const std::string name = argc > 1 ? argv[1] : "";\n{calls}  return 2;\n}}\n')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--programs", action="store_true")
    parser.add_argument("output", type=Path)
    parser.add_argument("sources", type=lambda name: Path(name).resolve(), nargs="+")
    given = parser.parse_args()
    given.output.write_text(joined(given.sources) + (dispatch(given.sources) if given.programs else ""), "utf-8")
