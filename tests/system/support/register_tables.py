"""NVIDIA's layouts of the registers, from the table that comes with mstflint."""

from functools import cache
from pathlib import Path
from xml.etree import ElementTree

TABLE = Path("/usr/share/mstflint/prm_dbs/switch/ext/register_access_table.adb")


@cache
def nodes() -> dict[str, ElementTree.Element]:
    return {node.attrib["name"]: node for node in ElementTree.parse(TABLE).iter("node")}


def bits(text: str) -> int:
    """Of an offset or a size, which is written as BYTES.BITS."""
    whole, _, rest = text.partition(".")
    return 8 * int(whole or "0", 16) + int(rest or "0")


def size_of(node: str) -> int:
    return bits(nodes()[node].attrib["size"]) // 8


def paint(node: str, background: bytes, **values: int | bytes) -> bytes:
    """Sets fields by name. A number fits in a dword, and bytes start on one."""
    data = bytearray(background)
    fields = {field.attrib["name"]: field.attrib for field in nodes()[node]}
    for name, value in values.items():
        dword, shift = divmod(bits(fields[name]["offset"]), 32)
        at, size = 4 * dword, bits(fields[name]["size"])
        if isinstance(value, bytes):
            data[at : at + size // 8] = value.ljust(size // 8, b"\0")
        else:
            mask = (1 << size) - 1 << shift
            data[at : at + 4] = (int.from_bytes(data[at : at + 4], "big") & ~mask | value << shift & mask).to_bytes(4, "big")
    return bytes(data)


def write_excerpt(path: Path, registers: set[str]) -> None:
    """The table with only these registers. mstreg takes most of a second to load the whole, for each read."""
    table = ElementTree.parse(TABLE)
    kept = {node.attrib["name"]: node for node in table.iter("node")}
    summary = kept["access_reg_summary_ext"]
    summary[:] = [field for field in summary if field.get("selected_by") in registers]
    used = ["root"]
    for name in used:
        used.extend(field.attrib["subnode"] for field in kept[name] if field.get("subnode") in kept)
    table.getroot()[:] = [item for item in table.getroot() if item.tag != "node" or item.attrib["name"] in used]
    table.write(path)
