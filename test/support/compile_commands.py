"""How a Meson build compiles its sources."""

import json
import re
import shlex


def commands_of(build):
    """For each source, the compiler's words and its flags, without those that name an output or a
    precompiled header."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not entry["file"].endswith(".cpp"):
            continue
        words = shlex.split(re.sub(r" (-fpch-preprocess|-include(-pch)? \S+)", "", entry["command"]))
        first = next(k for k, word in enumerate(words) if word.startswith("-"))  # after any ccache
        flags = [word for word in words[first:words.index("-MD")]
                 if not re.match("-fdiagnostics-color|--param", word)]
        yield (build / entry["file"]).resolve(), words[:first], flags
