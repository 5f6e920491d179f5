"""first_snippet.py MARKDOWN OUTPUT: writes the page's first C++ block as a source file."""

import re
import sys
from pathlib import Path

page, output = map(Path, sys.argv[1:])
text = page.read_text(encoding="utf-8")
block = re.search(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
if not block:
    sys.exit(f"{page} has no ```cpp block")
first_line = text.count("\n", 0, block.start(1)) + 1
output.write_text(f'#line {first_line} "{page}"\n{block[1]}', encoding="utf-8")
