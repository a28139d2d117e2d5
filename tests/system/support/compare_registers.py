"""Holds what link, cables and inventory print against mstlink and mstreg.

Usage: compare_registers.py IBDIAG MIXED-FABRIC RANDOM-FABRIC [FIRST-SEED]
The fabrics are up already, from mixed.topo and registers.topo.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import expected_readings
from expected_readings import Json
from nvidia_tools import REGISTERS, Port, Tools
from random_registers import CHIPS, Generator
from register_tables import write_excerpt

LAB = Path(__file__).resolve().parents[2] / "lab"
SEEDS = 4
# By LID and port, what mstlink calls it. mstlink gives up on port 11 of LID 20, whose module stays busy.
Labels = dict[tuple[int, int], str]
MIXED: Labels = {(lid, 1): "1" for lid in (1, 3, 6, 22)} | {(20, port): str(port) for port in (1, 2, 3, 4, 9, 10)} | {(22, 2): "1/2", (22, 70): "35/2"}
RANDOM: Labels = {(chip.lid, port): chip.label(port) for chip in CHIPS for port in chip.ports}
# The fewest values of each output that must have been compared, not counting empty ones.
LEAST = {"link --json": 5000, "link": 900, "cables --json": 3300, "cables --csv": 550, "inventory --json": 1000, "inventory --csv": 180}
# How many different ones must have come up.
VARIETY = {"FEC": 16, "state": 13, "speed": 9, "width": 3, "form": 8, "type": 3, "bias factor": 3, "reason": 40, "unit": 2, "receive lanes": 2, "below freezing": 2, "28 nm": 2}


@dataclass
class Tally:
    compared: Counter[str] = field(default_factory=Counter)
    variety: set[tuple[str, Any]] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    def compare(self, output: str, where: str, ours: Any, expected: Any, own_step: float = 0) -> None:
        """`own_step` is that to which ibdiag has rounded."""
        if isinstance(expected, dict) and isinstance(ours, dict):
            for key, value in expected.items():
                self.compare(output, f"{where}.{key}", ours.get(key, "missing"), value)
        elif isinstance(expected, list) and isinstance(ours, list) and len(ours) == len(expected):
            for index, pair in enumerate(zip(ours, expected, strict=True)):
                self.compare(output, f"{where}[{index}]", *pair)
        elif expected.admits(ours, own_step) if hasattr(expected, "admits") else ours == expected:
            self.compared[output] += expected is not None
        else:
            self.failures.append(f"{output}, {where}: {ours!r}, not {expected!r}")

    def note(self, port: Port, expected: Json) -> None:
        seen = {"FEC": expected["fec"], "state": expected["phy_state"], "28 nm": not port.amber, "reason": (expected["last_down"] or {}).get("reason_code")}
        if expected["phy_rate"]:
            seen["width"], seen["speed"] = expected["phy_rate"].split("x")
        if module := expected["module"]:
            seen |= {"form": module["form_factor"], "type": module["type"]}
        if module and module.get("lanes"):
            seen |= {"bias factor": port.module["tx_bias_scaling_factor"], "receive lanes": port.lanes["rxtx"], "unit": expected_readings.is_in_microwatts(port)}
            seen["below freezing"] = module["temperature_celsius"]["value"].whole < 0
        self.variety |= {pair for pair in seen.items() if pair[1] is not None}

    def shortfalls(self) -> Iterator[str]:
        kinds = Counter(kind for kind, _ in self.variety)
        yield from (f"only {self.compared[output]} values of {output} were compared" for output, least in LEAST.items() if self.compared[output] < least)
        yield from (f"only {kinds[kind]} of {least} came up: {kind}" for kind, least in VARIETY.items() if kinds[kind] < least)


def number(cell: str) -> float | None:
    return float(cell) if cell else None


def value_of(gauge: Json | None) -> Any:
    return gauge and gauge["value"]


def side_by_side(text: str) -> list[dict[str, str]]:
    """Each end's cells by their row's title, from what `link` prints for one link."""
    heading, *rows = text.split("\n\n")[1].splitlines()
    starts = [match.start() for match in re.finditer(r"(?<=  )\S", heading)]
    return [{row[: starts[0]].strip(): row[start:end].strip() for row in rows} for start, end in zip(starts, [*starts[1:], None], strict=True)]


@dataclass
class Trial:
    """One fabric with one file of registers."""

    name: str
    ibdiag: str
    tools: Tools
    tally: Tally

    def ours(self, *words: str) -> str:
        done = self.tools.run(self.ibdiag, *words)
        if done.returncode:
            raise SystemExit(f"{self.name}: {words} has the status {done.returncode}: {done.stderr}")
        return done.stdout

    def run(self, labels: Labels, pool: ThreadPoolExecutor) -> None:
        ports = pool.map(lambda port: self.tools.port(port[0], labels[port]), labels)
        expected = {}
        for key, port in zip(labels, ports, strict=True):
            expected[key] = expected_readings.end(port)
            self.tally.note(port, expected[key])
        lids = self.inventory({lid for lid, _ in labels}, pool)
        self.link(expected)
        self.cables(expected, lids)

    def link(self, expected: dict[tuple[int, int], Json]) -> None:
        links = json.loads(self.ours("link", "--json", *(f"{lid}/{port}" for lid, port in expected)))["links"]
        for link in links:
            keys = [(end["lid"], end["port"]) for end in link["ends"]]
            texts = side_by_side(self.ours("link", f"{keys[0][0]}/{keys[0][1]}"))
            for key, end, cells in zip(keys, link["ends"], texts, strict=True):
                if key in expected:
                    self.tally.compare("link --json", f"{self.name} {key}", end, expected[key])
                    self.link_text(f"{self.name} {key}", cells, expected[key])
        self.require("link", set(expected), {(end["lid"], end["port"]) for link in links for end in link["ends"]})

    def link_text(self, where: str, cells: dict[str, str], expected: Json) -> None:
        module, errors = expected["module"] or {}, expected.get("bit_errors") or {}
        rows = {"Temperature": (value_of(module.get("temperature_celsius")), 0.1), "Voltage": (value_of(module.get("voltage_volts")), 0.01)}
        if expected["phy_rate"]:
            rows |= {f"{name} BER": (errors[f"{name.lower()}_ber"], 0) for name in ("Raw", "Effective", "Symbol")}
            for lane in module.get("lanes", []):
                titles = {"Rx power": "rx_power_dbm", "Tx power": "tx_power_dbm", "Tx bias": "tx_bias_milliamps"}
                rows |= {f"{title}, lane {lane['lane']}": (lane[key]["value"], 0.01) for title, key in titles.items()}
        for title, (value, step) in rows.items():
            if value is not None:
                self.tally.compare("link", f"{where} {title}", number(cells.get(title, "").partition(" ")[0].rstrip("!")), value, step)
        for title, key in {"Maker": "vendor", "Part": "part_number", "Serial": "serial_number"}.items():
            if module:
                self.tally.compare("link", f"{where} {title}", cells.get(title), module[key])

    def cables(self, expected: dict[tuple[int, int], Json], lids: dict[str, int]) -> None:
        """It reads less than `link`, and of a link that is down shows only the module."""
        plugged = {key: end for key, end in expected.items() if end["is_plugged"]}
        ends = {(end["lid"], end["port"]): end for cable in json.loads(self.ours("cables", "--json"))["cables"] for end in cable["ends"]}
        rows = {}
        for row in csv.DictReader(self.ours("cables", "--csv").splitlines()):
            for side in filter(lambda side: row[f"{side}guid"], ("a_", "b_")):
                rows[lids[row[f"{side}guid"]], int(row[f"{side}port"])] = {title.removeprefix(side): cell for title, cell in row.items()}
        self.require("cables", set(plugged), ends.keys() & rows.keys())
        for key, end in plugged.items():
            read = ("phy_state", "phy_rate", "fec", "module", "bit_errors") if end["phy_rate"] else ("module", "diagnosis", "last_down")
            self.tally.compare("cables --json", f"{self.name} {key}", ends[key], {name: end[name] for name in read})
            self.cable_row(f"{self.name} {key}", rows[key], end)

    def cable_row(self, where: str, row: dict[str, str], end: Json) -> None:
        module = end["module"]
        for title in ("vendor", "part_number", "serial_number"):
            self.tally.compare("cables --csv", f"{where} {title}", row[title], module[title])
        self.tally.compare("cables --csv", f"{where} type", row["type"].replace(" ", "_"), module["type"])
        numbers = {"length_meters": (module["length_meters"], 0), "temperature_celsius": (value_of(module["temperature_celsius"]), 0.1)}
        if end["phy_rate"]:
            numbers |= {title: (end["bit_errors"][title], 0) for title in ("raw_ber", "effective_ber", "symbol_ber")}
            if "lanes" in module:
                powers = [lane["rx_power_dbm"]["value"] for lane in module["lanes"]]
                numbers["least_rx_power_dbm"] = (min(powers, key=lambda it: it.value, default=None), 0.01)
        for title, (value, step) in numbers.items():
            self.tally.compare("cables --csv", f"{where} {title}", number(row[title]), value, step)

    def inventory(self, lids: set[int], pool: ThreadPoolExecutor) -> dict[str, int]:
        """Gives the LID of each GUID."""
        devices = {device["lid"]: device for device in json.loads(self.ours("inventory", "--json"))["devices"]}
        rows = {int(row["lid"]): row for row in csv.DictReader(self.ours("inventory", "--csv").splitlines())}
        read = pool.map(lambda lid: expected_readings.device(self.tools, lid, devices[lid]["node_type"] == "switch"), lids)
        for lid, expected in zip(lids, read, strict=True):
            self.tally.compare("inventory --json", f"{self.name} {lid}", devices[lid], expected)
            for title in ("product", "part_number", "revision", "serial_number", "psid", "firmware_version", "uptime_seconds"):
                self.tally.compare("inventory --csv", f"{self.name} {lid} {title}", rows[lid][title] or None, expected[title] and str(expected[title]))
        return {device["node_guid"]: lid for lid, device in devices.items()}

    def require(self, command: str, wanted: set[tuple[int, int]], shown: set[tuple[int, int]]) -> None:
        if wanted - shown:
            raise SystemExit(f"{self.name}: {command} does not show {wanted - shown}")


def environment(fabric: str, registers: Path) -> dict[str, str]:
    listing = subprocess.run([LAB / "lab", "run", fabric, "--registers", registers, "--", "env", "-0"], check=True, stdout=subprocess.PIPE, text=True)
    return dict(entry.split("=", 1) for entry in listing.stdout.split("\0") if entry)


def main(ibdiag: str, mixed_fabric: str, random_fabric: str, first_seed: str = "0") -> int:
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(3) as pool:
        table = Path(folder, "table.adb")
        write_excerpt(table, REGISTERS)
        trials = [(mixed_fabric, LAB / "cases/mixed.registers", MIXED)]
        for seed in range(int(first_seed), int(first_seed) + SEEDS):
            file = Path(folder, f"seed-{seed}.registers")
            file.write_text("".join(Generator(seed).lines()))
            trials.append((random_fabric, file, RANDOM))
        for fabric, file, labels in trials:
            Trial(file.stem, ibdiag, Tools(environment(fabric, file), table), tally).run(labels, pool)
    print(f"{tally.compared.total()} values agree:", ", ".join(f"{count} of {output}" for output, count in tally.compared.items()))
    problems = [*tally.failures, *tally.shortfalls()]
    for problem in problems:
        print(f"FAILED: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
