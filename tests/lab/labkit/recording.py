"""Records what the reference prints and the replies that it got. tests/recorded/README.md describes the format."""

import contextlib
import io
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import fabric, trials

CASES = Path(__file__).resolve().parent.parent / "cases"
PROJECT = CASES.parents[2]
SMP_CLASSES = (0x01, 0x81)
METHODS = {0x01: "Get", 0x02: "Set", 0x12: "GetTable"}


def packed(data: bytes) -> str:
    """Hexadecimal, with `(N)` for a run of N zero bytes."""
    pieces = re.split(rb"(\0{3,})", data)
    return "".join(f"({len(piece)})" if index % 2 else piece.hex() for index, piece in enumerate(pieces))


def exchange(line: str) -> tuple[str, str]:
    """The request and the reply in a line of the shim's transcript."""
    lid, sl, pkey_index, *mads = line.rstrip("\n").split(" ")
    request, reply = map(bytes.fromhex, mads)
    is_smp, is_directed = request[1] in SMP_CLASSES, request[1] == 0x81
    end = 128 if is_smp else None
    words = [METHODS.get(request[3], f"method{request[3]:02x}"), f"{request[1]:02x}:{request[16:18].hex()}/{int.from_bytes(request[20:24], 'big'):x}"]
    words += [f"lid={lid}"] * (lid != "65535") + [f"sl={sl}"] * (sl != "0") + [f"pkey={pkey_index}"] * (pkey_index != "0")
    words += ["path=" + ",".join(map(str, request[128 : 129 + request[7]]))] * is_directed
    body = b"" if is_smp and request[3] == 0x01 else request[24:end].rstrip(b"\0")
    words += [packed(body)] * bool(body)
    if not reply:
        return " ".join(words), "lost"
    status = int.from_bytes(reply[4:6], "big") & (0x7FFF if is_directed else 0xFFFF)
    return " ".join(words), f"{status:04x} {packed(reply[24:end])}"


def observe(binary: str | None, command: list[str], options: dict[str, Any]) -> tuple[subprocess.CompletedProcess[bytes], list[tuple[str, str]]]:
    with tempfile.NamedTemporaryFile("r") as transcript:
        env = fabric.environment(options["fabric"], options | {"transcript": transcript.name})
        done = trials.launch(binary, command, env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return done, [exchange(line) for line in transcript]


def local_port(options: dict[str, Any]) -> str:
    env = fabric.environment(options["fabric"], {"host": options["host"]})
    text = subprocess.run(["ibstatus"], env=env, check=True, capture_output=True, text=True).stdout
    device, number = re.findall(r"device '(.*)' port (\d+)", text)[0]
    gid, lid, sm_lid, state = (re.findall(rf"{label}:\s+([0-9a-fx:]*[0-9a-f])", text)[0] for label in ("default gid", "base lid", "sm lid", "state"))
    return f"port {device} {number} gid={gid} lid={int(lid, 0)} sm={int(sm_lid, 0)} state={state}"


def case(binary: str, command: list[str], options: dict[str, Any], known: dict[str, str]) -> list[str]:
    """The lines of one case. `known` holds what earlier lines have said, which is not repeated."""
    reference, exchanges = observe(None, command, options)
    if reference.returncode < 0:
        raise SystemExit(f"the reference crashes on: {shlex.join(command)}")
    # The binary may read more than the reference does, or fill its requests differently.
    extra = observe(binary, command, options)[1]
    asked = {request for request, _ in extra}
    replies = {request: reply for request, reply in reversed(exchanges + extra) if request in asked and not request.startswith("Set")}
    port = local_port(options)
    lines = [port] * (known.get("port") != port)
    lines += [f"< {request} -> {reply}" for request, reply in sorted(replies.items()) if known.get(request) != reply]
    lines += [f"! {request} -> {reply}" for request, reply in exchanges if request.startswith("Set")]
    known.update(replies, port=port)
    printed = trials.MASKED.sub(r"\1MASKED", reference.stdout.decode("latin-1"))
    for line in re.findall(r".*\n|.+", printed):
        escaped = re.sub(r"[^\t\n -\[\]-~]", lambda match: f"\\{ord(match[0]):02x}", line)
        lines.append("|" + (escaped[:-1] if escaped.endswith("\n") else escaped + "\\"))
    return [*lines, f"exit {reference.returncode}"]


def run(path: str, binary: str, parse: Callable[[list[str]], Any]) -> None:
    name, binary, file = f"record-{os.getpid()}", str(Path(binary).resolve()), Path(path).resolve()
    os.chdir(PROJECT)
    lines: list[str] = []
    known: dict[str, str] = {}
    try:
        for line in re.findall(r"^[#@$].*", file.read_text(), re.MULTILINE):
            word, _, rest = line.partition(" ")
            lines += ["", line] if word == "$" else [line]
            if word == "@fabric":
                topology, *flags = shlex.split(rest)
                fabric.up(name, str(CASES / topology), None if flags == ["--no-sm"] else flags)
            elif word == "@console":
                with contextlib.redirect_stdout(io.StringIO()):
                    fabric.console(name, rest)
            elif word == "$":
                words = shlex.split(rest)
                options, command = parse(["run", name, *([] if "--" in words else ["--"]), *words])
                lines += case(binary, command, vars(options), known)
    finally:
        fabric.down(name)
    file.write_text("\n".join(lines) + "\n")
