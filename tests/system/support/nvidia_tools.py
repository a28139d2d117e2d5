"""What mstlink and mstreg say of a lab fabric's devices."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REGISTERS = {"MGIR", "MSGI", "MTCAP", "MTMP", "MFCR", "MFSM", "FORE", "MSPS", "MPEIN", "PMLP", "PDDR", "PPCNT"}
# What mstlink may fail at and still print the rest.
EXCUSES = re.compile(
    r"Providing FEC histogram cause the following exception:\n"
    r"(No histogram info available for the current active FEC|FEC Histogram is valid with active link operation only)\n"
    r"|Collecting AMBER raised the following exception: \namber_collect is not available for this device, please use ber_collect flag instead\n"
    r"|success"
)

Fields = dict[str, int]


@dataclass(frozen=True)
class Port:
    """mstlink's sections, and mstreg's fields for what mstlink leaves out."""

    sections: dict[str, dict[str, Any]]
    # The row of --amber_collect. It is empty for a 28 nm chip.
    amber: dict[str, str]
    lanes: Fields
    module: Fields
    link_down: Fields
    bit_counters: Fields
    events: Fields


@dataclass(frozen=True)
class Tools:
    # That of `lab run`.
    environment: dict[str, str]
    # For mstreg, with at least REGISTERS.
    table: Path

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False, timeout=300)

    def mstreg(self, lid: int, register: str, *options: str, **indexes: int) -> Fields:
        """Empty if the device lacks the register."""
        index = ["--indexes", ",".join(f"{name}={value}" for name, value in indexes.items())] if indexes else []
        done = self.run("mstreg", "-a", self.table, "-d", f"lid-{lid}", "--reg_name", register, "--get", *index, *options)
        if done.returncode and "Register access is not supported" not in done.stderr:
            raise SystemExit(f"{done.args}: {done.stderr}")
        # Where two fields have one name, the first counts.
        return {name: int(value, 16) for name, value in reversed(re.findall(r"^(\S+) +\| (0x\w+)", done.stdout, re.MULTILINE))}

    def port(self, lid: int, label: str) -> Port:
        with tempfile.TemporaryDirectory() as folder:
            file, log = Path(folder, "amber.csv"), Path(folder, "log")
            logging = Tools(self.environment | {"LAB_LOG": str(log)}, self.table)
            shown = ["-m", "-c", "--rx_fec_histogram", "--show_histogram", "--amber_collect", file]
            done = logging.run("mstlink", "-d", f"lid-{lid}", "-p", label, "--json", *shown)
            if not done.stdout.startswith("{"):
                raise SystemExit(f"{done.args}: {done.stdout}{done.stderr}")
            rows = [line.split(",") for line in file.read_text(errors="replace").split("\n")[:2]] if file.exists() else [[], []]
            # The local port is the one that mstlink found, and then asked for its diagnostics.
            local_port = int(re.findall(r"mod=00005031 .* body=0{26}(..)", log.read_text())[-1], 16)
        document = json.loads(done.stdout)
        if EXCUSES.sub("", document["status"]["message"]):
            raise SystemExit(f"{done.args}: {document['status']}")
        port = {"local_port": local_port, "lp_msb": 0, "plane_ind": 0}
        paged = port | {"pnat": 0, "port_type": 0}
        counted = paged | {"swid": 0, "prio_tc": 0, "grp_profile": 0, "lp_gl": 0}
        return Port(
            sections=document["result"]["output"],
            amber=dict(zip(*rows, strict=True)),
            lanes=self.mstreg(lid, "PMLP", **port),
            module=self.mstreg(lid, "PDDR", "--op", "module_info_ext=1", page_select=3, **paged),
            link_down=self.mstreg(lid, "PDDR", page_select=6, **paged),
            bit_counters=self.mstreg(lid, "PPCNT", grp=0x16, **counted),
            events=self.mstreg(lid, "PPCNT", grp=0x12, **counted),
        )
