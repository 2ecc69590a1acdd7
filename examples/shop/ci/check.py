"""Checks the shop's prices, writes a report, and fails if any check has."""

import json
import sys
from pathlib import Path
from urllib.request import urlopen

shop, report = sys.argv[1:]
prices = json.load(urlopen(f"{shop}/prices.json", timeout=60))
checks = {
    "the shop sells tea": "tea" in prices,
    "nothing is free": all(price > 0 for price in prices.values()),
}
lines = [f"{'ok' if passed else 'FAILED'}: {name}\n" for name, passed in checks.items()]
Path(report).write_text("".join(lines))
print(*lines, sep="", end="")
sys.exit(not all(checks.values()))
