"""Compares the options of the legacy commands with the reference's.

usage: compare_options.py IBDIAG REFERENCE-SBIN [INFINIBAND-DIAGS-SOURCE]

With the source it reads the option tables, which hold some options that -h leaves out.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

NOT_SHIPPED = {"ibsendtrap", "mcm_rereg_test"}
# Debian drops the suffixes of these scripts.
SUFFIXES = ("", ".sh", ".pl")


class Option(NamedTuple):
    names: tuple[str, ...]
    takes_value: bool


def output(*command: str | Path, path: str = os.environ["PATH"]) -> str:
    env = os.environ | {"PATH": path}
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60, check=False).stdout


def from_help(program: Path) -> set[Option]:
    text = output(program, "-h", path=f"{program.parent}:{os.environ['PATH']}")
    rows = re.findall(r"^  (--[\w-]+)(?:, (-\w))?( \S)?", text, re.MULTILINE)
    if rows:
        return {Option(tuple(filter(None, names)), bool(value)) for *names, value in rows}
    # The scripts list theirs in a usage line, or one to a line.
    usage = " ".join(re.findall(r"^Usage:.*", text, re.MULTILINE))
    groups = re.findall(r"[ \[]-(\w+)( [<\w])?", usage) + re.findall(r"^\s+-(\w)\b( <)?", text, re.MULTILINE)
    return {Option((f"-{letter}",), bool(value)) for letters, value in groups for letter in letters}


def table(source: str) -> list[tuple[str, Option]]:
    rows = re.findall(r"""\{\s*"([\w-]+)",\s*(?:'(.)'|\w+),\s*([012]),""", source)
    return [(letter, Option((f"--{long}", *([f"-{letter}"] if letter else [])), value == "1")) for long, letter, value in rows]


def from_source(folder: Path, name: str) -> set[Option]:
    if (file := folder / f"{name}.c").exists():
        source = file.read_text()
        call = re.search(r'ibdiag_process_opts\([^,]*,[^,]*,[^,]*,\s*(?:"(\w*)"|NULL)', source)
        common = table((folder / "ibdiag_common.c").read_text()) if call else []
        return {option for _, option in table(source)} | {option for letter, option in common if call and letter not in (call[1] or "")}
    source = "".join(file.read_text() for file in (folder / "scripts").glob(f"{name}*"))
    letters = "".join(re.findall(r"""getopts\(["']([\w:]+)""", source))
    options = {Option((f"-{letter}",), bool(colon)) for letter, colon in re.findall(r"(\w)(:?)", letters)}
    cases = re.findall(r"^\s*((?:-[-\w]+ *\|? *)+)\)(.*?);;", source, re.MULTILINE | re.DOTALL)
    return options | {Option(tuple(re.findall(r"-[-\w]+", names)), "$2" in body) for names, body in cases}


def we_take_value(ibdiag: str, tool: str, name: str) -> bool | None:
    """An option that takes a value swallows the --version after it. Either way the command does not run."""
    text = output(ibdiag, tool, name, "--version", "--help")
    if "BUILD VERSION" in text:
        return False
    return True if "\nExamples:" in text or "invalid value" in text else None


def faults(ibdiag: str, tool: str, options: set[Option]) -> list[str]:
    ours = dict(re.findall(r"^ +(-\w), (--[\w-]+)", output(ibdiag, tool, "--help"), re.MULTILINE))
    letters = {long: letter for letter, long in ours.items()}
    found = []
    for names, takes_value in sorted(options):
        if len(names) == 2 and letters.get(names[0], names[1]) != names[1]:
            found.append(f"{tool} {names[0]} should be {names[1]}")
        for name in set(names) - {"-h", "--help"}:
            taken = we_take_value(ibdiag, tool, name)
            if taken is not takes_value:
                found.append(f"{tool} {name} " + ("is missing" if taken is None else f"should take {'a' if takes_value else 'no'} value"))
    return found


def main(ibdiag: str, reference: str, source: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as empty:
        tools = [link["name"] for link in json.loads(output(ibdiag, "install", "--json", "--dry-run", empty))["links"]]
    if source:
        theirs = {tool: from_source(Path(source), tool) for tool in tools}
    else:
        shipped = [tool for tool in tools if (Path(reference) / tool).exists()]
        theirs = {tool: from_help(Path(reference) / tool) for tool in shipped}
        unchecked = [tool for tool in set(tools) - NOT_SHIPPED if not any(theirs.get(tool + suffix) for suffix in SUFFIXES)]
        if unchecked:
            sys.exit(f"the reference lists no options for {unchecked}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = [fault for some in pool.map(lambda tool: faults(ibdiag, tool, theirs[tool]), theirs) for fault in some]
    print(*found, f"{sum(map(len, theirs.values()))} options of {len(theirs)} commands compared, {len(found)} faults", sep="\n")
    return int(bool(found))


sys.exit(main(*sys.argv[1:]))
