"""The samples, as saved in results.json. A sample is one contender's figures from one process."""

import json
import os
import platform
import re
from pathlib import Path

from .page import ratio


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"processor": model[1] if model else platform.machine(),
            "cores": len(os.sched_getaffinity(0))}


class Results:
    def __init__(self, path, keep):
        self._path = path
        saved = json.loads(path.read_text()) if keep and path.is_file() else {}
        self.machine = saved.get("machine", machine())
        self.samples = saved.get("samples", [])

    def add(self, sample):
        """Saves at once, so that an interrupted run loses nothing."""
        self.samples.append(sample)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps({"machine": self.machine, "samples": self.samples}, indent=1))
        draft.replace(self._path)

    def of(self, benchmark):
        """Where a measurement was repeated with a newer build, only that build's samples count."""
        mine = [sample for sample in self.samples if sample["benchmark"] == benchmark]
        key = lambda sample: (sample["job"], sample["problem"], sample["contender"])
        newest = {key(sample): sample["built"] for sample in mine}
        return Samples(sample for sample in mine if sample["built"] == newest[key(sample)])

    def describe(self):
        versions = {f"{s['library']} {s['version']}" for s in self.samples if "version" in s}
        return ", ".join([f"{self.machine['cores']} cores of {self.machine['processor']}",
                          *sorted(versions)]) + "."


class Samples(list):
    def where(self, **wanted):
        return Samples(s for s in self if all(s[key] == value for key, value in wanted.items()))

    def peers(self):
        return Samples(s for s in self if s["library"] != "sparloom")

    def each(self, key):
        """The samples for each value of `key`, in the order of measurement."""
        return {value: self.where(**{key: value}) for value in dict.fromkeys(s[key] for s in self)}

    def best(self, figure="seconds"):
        """Of the correct samples, the one with the least `figure`; None if there is none."""
        return min((s for s in self if s["correct"] and figure in s),
                   key=lambda s: s[figure], default=None)

    def least(self, figure="seconds"):
        return (self.best(figure) or {}).get(figure)

    def speed_up(self, name, rivals=None):
        """Of a contender over the fastest of the `rivals`, by default the peers. It is 0 if the
        contender ever failed, and None if either side has no time."""
        mine = self.where(contender=name)
        if mine.failures():
            return 0.0
        return ratio((self.peers() if rivals is None else rivals).least(), mine.least())

    def named(self, *contenders):
        return Samples(s for s in self if s["contender"] in contenders)

    def failures(self):
        return Samples(s for s in self if not s["correct"])
