"""Holds the host lists that ibdiag reads and prints against scontrol's. Usage: IBDIAG FOLDER SEED"""

import json
import re
import subprocess
import sys
from pathlib import Path
from random import Random

LISTS, SETS = 150, 100
STEMS = ["n", "node", "gpu-", "r1n", "c_", "dgx-a0"]
SUFFIXES = ["-ib", "a", "-c01"]
PORTS = 250
KNOWN = "login"

# Both refuse these.
BAD = ["n[3-1]", "n[]", "n[1,]", "n[,1]", "n[1,,2]", "n[-1]", "n[x]", "n[1-2x]", "n[1-2-3]", "n[0x1-2]", "n[[1]]", "n[1-2]]", "n[1-200000]"]
# Slurm makes names of these slips, such as `n]` and `n01`. ibdiag refuses them.
SLIPS = ["n[1", "n1]", "n[1-]", "n[+1-2]"]


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def require(holds: bool, *facts: object) -> None:
    if not holds:
        raise SystemExit("FAILED: " + "\n  ".join(map(str, facts)))


def scontrol(what: str, text: str) -> list[str] | None:
    """None for a list that it refuses, which its status does not always say."""
    result = run("scontrol", "show", what, text)
    return None if result.returncode or "Invalid hostlist" in result.stderr else result.stdout.split()


def hostnames(text: str) -> list[str]:
    # Lines part names for ibdiag alone.
    names = scontrol("hostnames", text.replace("\n", ","))
    require(bool(names), "scontrol refuses", text)
    return names or []


def members(text: str) -> list[str]:
    return re.findall(r"(?:\[[^]]*]|[^,\s[])+", text)


def has_suffix(member: str) -> bool:
    return "[" in member and not member.endswith("]")


def hostnames_with_suffixes(text: str) -> list[str]:
    """Before 23.11 Slurm takes no text after the last bracket, so each member is lent another."""
    return [name.removesuffix("0") for name in hostnames(",".join(member + "[0]" for member in members(text)))]


class Fabric:
    """A saved fabric: these hosts on as few leaves as will do, under one spine."""

    def __init__(self, ibdiag: str, path: Path, hosts: list[str]) -> None:
        self.command = [ibdiag, "--fabric", str(path)]
        leaves = [hosts[first : first + PORTS] for first in range(0, len(hosts), PORTS)]
        spine = [f'Switch {PORTS} "S-{1:016x}" # "spine" base port 0 lid 1 lmc 0']
        lines, guid = [], 1
        for row, names in enumerate(leaves, 1):
            guid += 1
            leaf, adapters = f'"S-{guid:016x}"', []
            spine.append(f"[{row}] {leaf}[{PORTS + 1}]")
            lines += [f'Switch {PORTS + 1} {leaf} # "leaf{row}" base port 0 lid {guid} lmc 0', f'[{PORTS + 1}] "S-{1:016x}"[{row}]']
            for port, name in enumerate(names, 1):
                guid += 1
                lines.append(f'[{port}] "H-{guid:016x}"[1]')
                adapters += ["", f'Ca 1 "H-{guid:016x}" # "{name} mlx5_0"', f"[1] {leaf}[{port}] # lid {guid} lmc 0"]
            lines += [*adapters, ""]
        path.write_text("\n".join(lines + spine) + "\n", encoding="utf-8")

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        return run(*self.command, *words)

    def find(self, text: str) -> list[str]:
        result = self.run("find", "--json", text)
        require(result.returncode == 0 and "nothing matches" not in result.stderr, repr(text), result.stderr)
        return sorted(port["name"].split()[0] for port in json.loads(result.stdout)["ports"])


def random_range(random: Random) -> str:
    first = random.choice([0, 1, 7, 8, 9, 42, 97, 99, 998, 9_999_999_998]) + random.randrange(2)
    low, high = (str(number).zfill(random.choice([1, 1, 2, 3, 5])) for number in (first, first + random.randrange(4)))
    return random.choice([low, f"{low}-{high}", f"{low}-{high}"])


def random_member(random: Random) -> str:
    text = random.choice(STEMS)
    brackets = random.choice([0, 1, 1, 1, 2, 3])
    for place in range(brackets):
        text += random.choice(["", "-", "n", "x0"]) if place else ""
        text += "[" + ",".join(random_range(random) for _ in range(random.randint(1, 3 if brackets == 1 else 1))) + "]"
    if not brackets:
        text += random_range(random).split("-")[0]
    return text + (random.choice(SUFFIXES) if random.random() < 0.15 else "")


def random_list(random: Random) -> str:
    parts = [random_member(random) for _ in range(random.randint(2, 4))]
    parts += random.sample(parts, random.randrange(2))
    return "".join(part + random.choice([",", ",", ",", ",,", " ", ", ", "\t", "\n"]) for part in parts)[:-1]


def look_alikes(names: set[str]) -> set[str]:
    """What a wrong padding or a wrong end of a range would find."""
    others = set()
    for name in names:
        *_, number = re.finditer(r"\d+", name)
        value, width = int(number[0]), len(number[0])
        for digits in (str(value), "0" + number[0], str(value + 1).zfill(width), str(max(value - 1, 0)).zfill(width)):
            others.add(name[: number.start()] + digits + name[number.end() :])
    return others


def check_reading(ibdiag: str, path: Path, random: Random) -> None:
    lists = [random_list(random) for _ in range(LISTS)]
    lists += [" ".join(f"node{number:03}" for number in range(60)), "a[1-400] b[1-400]"]
    plain = 0
    for text in lists:
        is_plain = not any(map(has_suffix, members(text)))
        plain += is_plain
        expected = set(hostnames(text) if is_plain else hostnames_with_suffixes(text))
        found = Fabric(ibdiag, path, sorted(expected | look_alikes(expected))).find(text)
        require(found == sorted(expected), repr(text), "is read otherwise", sorted(expected.symmetric_difference(found)))
    require(LISTS // 3 < plain < LISTS, "too few lists with or without a suffix", plain)

    fabric = Fabric(ibdiag, path, ["n1", "n2", "n3", "n01", "n02"])
    for text in BAD + SLIPS:
        require((scontrol("hostnames", text) is None) == (text in BAD), "scontrol has changed its mind about", text)
        result = fabric.run("top", "--hosts", text)
        require(result.returncode == 2 and "bad host list" in result.stderr and not result.stdout, text, result)
    print(f"{len(lists)} lists are read alike, {plain} of them without a suffix, and {len(BAD)} refused alike")


def check_printing(ibdiag: str, path: Path, random: Random) -> None:
    plain = 0
    for _ in range(SETS):
        names = sorted(set(hostnames_with_suffixes(random_list(random))))
        names = random.sample(names, min(max(len(names) - random.randrange(3), 2), len(names), 30))

        conf = Fabric(ibdiag, path, names).run("topology", "--format", "slurm").stdout
        (for_slurm,) = re.findall(r"Nodes=(\S+)", conf)
        read_back = hostnames(for_slurm)
        require(sorted(read_back) == sorted(names), "Slurm reads back other names", for_slurm, names)
        theirs = scontrol("hostlist", ",".join(read_back))
        require(theirs == [for_slurm], "Slurm folds them otherwise", for_slurm, theirs)

        # A list for people may fold at any number, and so may have a suffix.
        notes = Fabric(ibdiag, path, [KNOWN]).run("find", ",".join([KNOWN, *names])).stderr
        (for_people,) = re.findall(r"nothing matches (.*)", notes)
        is_plain = not any(map(has_suffix, members(for_people)))
        plain += is_plain
        read_back = hostnames(for_people) if is_plain else hostnames_with_suffixes(for_people)
        require(sorted(read_back) == sorted(names), "Slurm reads back other names", for_people, names)
        for member in members(for_people):
            if member.count("[") == 1 and member.endswith("]"):
                require(scontrol("hostlist", ",".join(hostnames(member))) == [member], "Slurm folds this otherwise", member)
    require(SETS // 4 < plain < SETS, "too few sets with or without a suffix", plain)
    print(f"{SETS} sets are folded alike and read back; for people, {plain} of them without a suffix")


if __name__ == "__main__":
    binary, folder, seed = sys.argv[1:]
    for check in (check_reading, check_printing):
        check(binary, Path(folder) / "hosts.topo", Random(int(seed)))
