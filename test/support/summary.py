"""summary.py BUILD_DIR STATUS [OTHER_STATUS]...

Prints "N passed, N failed[, N skipped]" for Meson's test log, and fails if anything did. STATUS
is the exit status of the build and test command; each further status counts as one more test. A case
that SKIP_UNLESS left in every run is named, and counts as one more skipped.
"""

import json
import re
import sys
from pathlib import Path

logs = Path(sys.argv[1]).glob("meson-logs/testlog*.json")  # named after the test setup
status, *others = map(int, sys.argv[2:])
lines = [line for log in logs for line in log.read_text().splitlines()]
results = [json.loads(line)["result"] for line in lines]
if not results or (status != 0 and set(results) <= {"OK", "SKIP"}):
    results.append("FAIL")  # the build broke, or the run was cut short
results += ["OK" if other == 0 else "FAIL" for other in others]

printed = "\n".join(json.loads(line).get("stdout", "") for line in lines)
left, ran = (set(re.findall(rf'{word} (".*", which needs .*)', printed))
             for word in ("skipped", "runs"))
for case in sorted(left - ran):
    print(f"No run reached {case}")
    results.append("SKIP")

passed, skipped = results.count("OK"), results.count("SKIP")
failed = len(results) - passed - skipped
print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
sys.exit(1 if failed else 0)
