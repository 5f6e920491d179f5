"""bundle.py OUTPUT SOURCE...: joins suites or examples into one source file.

Nearly all the time of a compiler or of clang-tidy goes on the library's templates, which a bundle
instantiates once. Each source keeps its file name and line numbers, and gets a namespace of its own.
If they are programs, the bundle runs the one that its first argument names.
"""

import re
import sys
from pathlib import Path

PREAMBLE = re.compile(r".*^#include[^\n]*\n(#endif\n)?", re.MULTILINE | re.DOTALL)
MAIN = re.compile(r"^int main\((.?)", re.MULTILINE)


def namespace_of(source):
    return f"bundled_{source.stem}"


def bundle(sources, apart=True):
    """The text of the bundle. Sources that are not kept `apart` must have no name in common."""
    preambles, bodies = [], []
    for source in sources:
        text = source.read_text("utf-8")
        preamble = PREAMBLE.match(text)[0]
        first_line = preamble.count("\n") + 1
        body = f'#line {first_line} "{source}"\n{text[len(preamble):]}'
        preambles.append(f'#line 1 "{source}"\n{preamble}')
        bodies.append(f"namespace {namespace_of(source)} {{\n{body}}}\n" if apart else body)
    return "".join(preambles + bodies)


def dispatcher(sources):
    calls = [f'  if (argc > 1 && std::string_view(argv[1]) == "{source.stem}") '
             f'return {namespace_of(source)}::main({"" if main[1] == ")" else "argc - 1, argv + 1"});\n'
             for source in sources if (main := MAIN.search(source.read_text("utf-8")))]
    head = "#include <string_view>\nint main(int argc, char** argv) {\n"
    return f"{head}{''.join(calls)}  return 2;\n}}\n" if calls else ""


if __name__ == "__main__":
    output, *given = (Path(name).resolve() for name in sys.argv[1:])
    output.write_text(bundle(given) + dispatcher(given), "utf-8")
