"""Types unfinished lines and a Tab into each shell, in the folder that completions.sh prepares."""

import os
import pty
import re
import select
import signal
import sys

ZSH = ["zsh", "-fi"]
SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source script.bash"),
    "zsh, from fpath": (ZSH, "bindkey -e; fpath=($PWD/functions $fpath); autoload compinit; compinit -uD"),
    "zsh, sourced": (ZSH, "bindkey -e; autoload compinit; compinit -uD; source functions/_ibdiag"),
    "fish": (["fish", "--no-config", "-i"], "source script.fish; set fish_autosuggestion_enabled 0"),
}
LINES = {
    "ibdiag smpq": "ibdiag smpquery",
    "ibdiag --json saquery --src": "ibdiag --json saquery --src-to-dst",
    "ibdiag smpquery -t 5 noded": "ibdiag smpquery -t 5 nodedesc",
    "smpquery switchi": "smpquery switchinfo",
    "saquery pathr": "saquery PathRecord",
    "ibportstate 3 1 disa": "ibportstate 3 1 disable",
    "dump_lfts.sh --no_": "dump_lfts.sh --no_dests",
    "ibdiag topology --format sl": "ibdiag topology --format slurm",
    "ibdiag topology --format=sl": "ibdiag topology --format=slurm",
    "ibdiag --fabric yest": "ibdiag --fabric yesterday.snap",
    "iblinkinfo --fabric=yest": "iblinkinfo --fabric=yesterday.snap",
}
LINE_START, LINE_END = "\x01", "\x05"


def answer(terminal: int, keys: str) -> str:
    """Types the keys, and waits for a command to print something between marks."""
    os.write(terminal, keys.encode())
    seen = ""
    while not (found := re.search(r"<<([^%]*?)>>", seen)):
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"no answer to {keys!r}: {seen!r}")
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found[1].strip()


def faults(command: list[str], setup: str) -> list[str]:
    child, terminal = pty.fork()
    if child == 0:
        os.execvpe(command[0], command, os.environ | {"TERM": "xterm"})
    try:
        # The marks are in octal, so that the shell's echo of the line does not hold them.
        answer(terminal, f"{setup}; printf '\\74\\74\\76\\76\\n'\n")
        show = f"{LINE_START}printf '\\74\\74%s\\76\\76\\n' '{LINE_END}'\n"
        results = {typed: answer(terminal, f"{typed}\t{show}") for typed in LINES}
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(terminal)
    return [f"{typed!r} became {line!r}" for typed, line in results.items() if line != LINES[typed]]


def main() -> int:
    found = [f"{name}: {fault}" for name, shell in SHELLS.items() for fault in faults(*shell)]
    print("\n".join(found) or f"{len(LINES)} lines complete in {'; '.join(SHELLS)}")
    return int(bool(found))


sys.exit(main())
