"""How a Meson build compiles its sources."""

import json
import shlex


def commands_of(build):
    """For each source, the compiler's words and its flags, without those that name an output."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        first = next(k for k, word in enumerate(words) if word.startswith("-"))  # after any ccache
        flags = [word for word in words[first:words.index("-MD")] if "diagnostics-color" not in word]
        yield (build / entry["file"]).resolve(), words[:first], flags
