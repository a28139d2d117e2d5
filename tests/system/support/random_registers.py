"""Seeded register contents for registers.topo, in the format of `lab run --registers`.

Each register starts as random bytes, so a field that is read from the wrong place shows. Only codes,
text and what must agree between registers are then set. Codes are dealt in turn, so that four seeds
in a row have them all.
"""

import math
import random
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from register_tables import paint, size_of

T = TypeVar("T")

MGIR, MSGI, MTCAP, MTMP, MFCR, MFSM, FORE, MSPS, MPEIN = 0x9020, 0x9021, 0x9009, 0x900A, 0x9001, 0x9003, 0x9007, 0x900D, 0x9050
PLIB, PMLP, PTYS, PDDR, PPCNT, PPHCR = 0x500A, 0x5002, 0x5004, 0x5031, 0x5008, 0x503E
SLTP, PAOS, PPAOS, PMAOS = 0x5027, 0x5006, 0x5040, 0x5012
ACTIVE = 3
ACTIVE_CABLE, TRANSCEIVER, PASSIVE_COPPER = 1, 2, 3
QSFP28, QSFP_PLUS, QSFP_DD, QSFP_CMIS, OSFP = 0, 1, 6, 7, 8
PCIE_SPEEDS = (1, 2, 4, 16, 32, 64)
# Without a comma, which mstlink's CSV cannot hold.
LETTERS = string.ascii_letters + string.digits + " -_./+#\"\\"


@dataclass(frozen=True)
class Chip:
    lid: int
    hardware_id: int
    # 1 is 28 nm, 3 is 16 nm and 4 is 7 nm.
    technology: int
    up_ports: int = 1
    down_ports: int = 0
    # The highest local port of a switch.
    local_ports: int = 0
    has_twin_cages: bool = False

    @property
    def ports(self) -> range:
        return range(1, self.up_ports + self.down_ports + 1)

    def label(self, port: int) -> str:
        """What mstlink calls the port."""
        return f"{(port + 1) // 2}/{2 - port % 2}" if self.has_twin_cages else str(port)


CHIPS = (
    Chip(1, 0x218, 4),  # ConnectX-7
    Chip(2, 0x20F, 3),  # ConnectX-6
    Chip(3, 0x20D, 1),  # ConnectX-5
    Chip(11, 0x257, 4, up_ports=4, down_ports=2, local_ports=128, has_twin_cages=True),  # Quantum-2
    Chip(12, 0x24D, 3, up_ports=3, down_ports=1, local_ports=80),  # Quantum
    Chip(13, 0x24B, 1, up_ports=2, down_ports=1, local_ports=36),  # Switch-IB 2
)


class Generator:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.dice = random.Random(seed)
        self.dealt: dict[str, int] = {}

    def deal(self, name: str, choices: Sequence[T]) -> T:
        """The next in turn. Each seed starts a quarter further on."""
        turn = self.dealt.setdefault(name, self.seed * math.ceil(len(choices) / 4))
        self.dealt[name] += 1
        return choices[turn % len(choices)]

    def noise(self, node: str, **values: int | bytes) -> bytes:
        return paint(node, self.dice.randbytes(size_of(node)), **values)

    def text(self, size: int, padding: bytes = b"\0") -> bytes:
        """Often of the field's whole length."""
        length = self.dice.choice([size, self.dice.randint(2, size)])
        first, last = self.dice.choices(string.ascii_uppercase, k=2)
        return "".join([first, *self.dice.choices(LETTERS, k=length - 2), last]).encode().ljust(size, padding)

    def number(self, bits: int) -> int:
        """Of any order of magnitude."""
        return self.dice.getrandbits(self.dice.randint(1, bits))

    def lines(self) -> Iterator[str]:
        for chip in CHIPS:
            for what, index, answer in [*self.device(chip), *self.ports(chip)]:
                name = what if isinstance(what, str) else hex(what)
                yield f"{chip.lid}\t{name}\t{index}\t{answer if isinstance(answer, str) else answer.hex()}\n"

    def device(self, chip: Chip) -> Iterator[tuple[int | str, str, bytes | str]]:
        yield from what_mstflint_asks(chip)
        hardware = self.noise("mgir_hardware_info_ext", technology=chip.technology, hw_dev_id=chip.hardware_id)
        version = {f"extended_{part}": self.dice.randint(1, 9999) for part in ("major", "minor", "sub_minor")}
        general = hardware + self.noise("mgir_fw_info_ext", psid=self.text(16), **version)
        yield MGIR, "-", general
        yield "0x0a:0x17", "-", f"{general.hex()} 128:00100020"
        names = {"serial_number": 24, "part_number": 20, "revision": 4, "product_name": 64}
        yield MSGI, "-", self.noise("msgi_ext", **{name: self.text(size) for name, size in names.items()})
        sensors = [0, *self.dice.sample(range(1, 63), 3)] if chip.local_ports else [0]
        yield MTCAP, "-", self.noise("mtcap_ext", sensor_map=sum(1 << it for it in sensors).to_bytes(8, "big"))
        for sensor in sensors:
            yield MTMP, f"2:.{sensor:03x}", f"........ {self.dice.randbytes(20).hex()} {self.text(8).hex()}"
        yield from self.chassis() if chip.local_ports else self.pcie()

    def chassis(self) -> Iterator[tuple[int, str, bytes | str]]:
        yield MFCR, "-", self.noise("mfcr_ext")
        yield FORE, "-", self.noise("fore_ext")
        for fan in range(16):
            yield MFSM, f".{fan:x}", self.noise("mfsm_ext", tacho=fan)
        # Present or not, with power or not, and with a fan that works, does not, or is unknown.
        states = [(5, 1, 2), (5, 0, 0), (5, 1, 3), (0, 0, 0), (5, 1, 1)]
        supplies = []
        for presence, power, fan in (self.deal("supply", states) for _ in range(2)):
            head = f"{presence}00000{power}0 0000000{fan} 8000{self.dice.getrandbits(12):04x} 00000001"
            supplies.append(f"{head} {self.text(24).hex()} {bytes(8).hex()} {self.text(20).hex()} {bytes(12).hex()}")
        yield MSPS, "-", self.deal("supplies", [" ".join(supplies)] * 3 + ["00"])

    def pcie(self) -> Iterator[tuple[int, str, bytes]]:
        speeds = {name: self.dice.choice(PCIE_SPEEDS) for name in ("link_speed_enabled", "link_peer_max_speed")}
        widths = {name: 1 << self.dice.randrange(5) for name in ("link_width_enabled", "link_width_active")}
        active = self.deal("PCIe speed", PCIE_SPEEDS)
        yield MPEIN, "-", self.noise("mpein_reg_ext", link_speed_active=active, **speeds, **widths)

    def ports(self, chip: Chip) -> Iterator[tuple[int, str, bytes | str]]:
        local_ports = self.dice.sample(range(1, chip.local_ports + 1), len(chip.ports)) if chip.local_ports else [1]
        knows_microwatts = (self.seed + chip.lid) % 4 != 0
        for port, local_port in zip(chip.ports, local_ports, strict=True):
            index = f"1:{local_port:02x}0"
            if chip.has_twin_cages and port % 2 == 0:
                half = slice(4, 8)
            else:
                half, cage = slice(0, 4), port - 1
                fine, coarse = self.module(chip)
                transmit, receive = (self.dice.sample(range(count), count) for count in [8 if chip.has_twin_cages else 4] * 2)
                has_receive_lanes = self.deal("receive lanes", [0, 0, 1])
            lanes = b"".join(bytes([rx, tx, 0, cage]) for rx, tx in zip(receive[half], transmit[half], strict=True))
            if chip.local_ports:
                yield PLIB, index, f"....{port:04x}"
            yield PMLP, index, f"{has_receive_lanes << 3}.....04 {lanes.hex()}"
            yield PDDR, index, "........ ........"
            yield PDDR, f"{index},7:03", f"8:{coarse.hex()}"
            if knows_microwatts:
                yield PDDR, f"{index},4:2,7:03", f"8:{fine.hex()}"
            yield from self.link(index, is_up=port <= chip.up_ports)
            yield from self.counters(index, is_up=port <= chip.up_ports)

    def module(self, chip: Chip) -> tuple[bytes, bytes]:
        """Its page with powers in microwatts, and in whole dBm."""
        node = "pddr_module_info_ext"
        form = self.deal("twin form", [OSFP, QSFP_DD]) if chip.has_twin_cages else self.deal("form", [QSFP28, QSFP_CMIS, QSFP_PLUS, QSFP_CMIS, 2, 5, 10])
        kind = self.deal("kind", [ACTIVE_CABLE, TRANSCEIVER, TRANSCEIVER, ACTIVE_CABLE, PASSIVE_COPPER, TRANSCEIVER, ACTIVE_CABLE])
        padding = self.dice.choice([b" ", b"\0"])
        fields: dict[str, int | bytes] = {name: self.text(16, padding) for name in ("vendor_name", "vendor_pn", "vendor_sn")}
        fields |= {"vendor_rev": self.text(4, padding), "cable_identifier": form, "cable_type": kind, "date_code": b"24011800"}
        fields["tx_bias_scaling_factor"] = self.deal("bias scale", range(3)) if form >= 5 else 0
        for name, lowest in (("temperature", -0x8000), ("voltage", 0), ("tx_bias", 0)):
            limits = sorted(self.dice.sample(range(lowest, lowest + 0x10000), 2))
            fields[f"{name}_low_th"], fields[f"{name}_high_th"] = limits if self.dice.random() < 0.85 else (0, 0)
        if empty := self.deal("empty", [None] * 8 + ["temperature", "voltage", "cable_length", "wavelength"]):
            fields[empty] = 0
        powers = {f"{side}_power_lane{lane}": self.number(16) for side in ("rx", "tx") for lane in range(8)}
        for side in ("rx", "tx"):
            powers[f"{side}_power_low_th"], powers[f"{side}_power_high_th"] = self.number(9), self.dice.randrange(1024, 0x10000)
        fine = self.noise(node, **fields, **powers)
        if kind == PASSIVE_COPPER:
            copper = fine[:0x4C] + bytes(0x4C) + fine[0x98:]
            return copper, copper
        return fine, paint(node, fine, **{name: round(10 * math.log10(it / 1000)) if it else -40 for name, it in powers.items()})

    def link(self, index: str, is_up: bool) -> Iterator[tuple[int, str, str]]:
        state = ACTIVE if is_up else self.deal("state", [it for it in range(13) if it != ACTIVE])
        rate = self.deal("width", [4, 2, 4, 1, 4]) << 16 | 1 << self.deal("speed", range(9)) if is_up else 0
        fec = self.deal("FEC", range(16)) if is_up else 0
        node = "pddr_operation_info_page_ext"
        page = paint(node, bytes(size_of(node)), proto_active=1, phy_mngr_fsm_state=state, link_active=rate, fec_mode_active=fec)
        yield PDDR, f"{index},7:00", f"8:{page.hex()}"
        # mstlink takes the number of lanes from here, even while the link is down.
        yield PTYS, index, f"........ 16:00070075 28:00070075 40:{rate or 4 << 16:08x}"
        opcode = self.dice.choice([0, 15, 1023, self.dice.randrange(2048)])
        yield PDDR, f"{index},7:01", f"14:{opcode:04x} 20:{self.text(199).hex()}"
        reason, other, side = self.deal("reason", range(41)), self.dice.randrange(41), self.deal("side", range(3))
        local, remote, overall = (other, reason, reason + 100) if side == 2 and reason else (reason, other if reason else 0, reason)
        page = self.noise("pddr_link_down_info_page_ext", down_blame=side, local_reason_opcode=local, remote_reason_opcode=remote, e2e_reason_opcode=overall)
        yield PDDR, f"{index},7:06", f"8:{page.hex()}"

    def counters(self, index: str, is_up: bool) -> Iterator[tuple[int, str, str]]:
        yield PPCNT, index, "........ ........"
        yield PPCNT, f"{index},3:12", f"8:{self.noise('phys_layer_cntrs_ext').hex()}"
        fields = {"time_since_last_clear_high": self.number(6)}
        for name in ("raw", "effective", "symbol"):
            figure = self.dice.choice([(15, 255), *[(self.dice.randint(1, 15), self.dice.randrange(limit)) for limit in (20, 20, 255)]])
            fields[f"{name}_ber_coef"], fields[f"{name}_ber_magnitude"] = figure
        yield PPCNT, f"{index},3:16", f"8:{self.noise('phys_layer_stat_cntrs_ext', **fields).hex()}"
        # mstlink prints the bins as signed numbers.
        yield PPCNT, f"{index},3:23", "8:" + "".join(f"{self.number(63):016x}" for _ in range(21))
        count = self.deal("bins", [16, 8, 0, 3, 5, 16, 1]) if is_up else 0
        starts = [0, *sorted(self.dice.sample(range(1, 16), max(count - 1, 0))), 16]
        ranges = "".join(f"{end - 1:04x}{start:04x}" for start, end in pairwise(starts))
        yield PPHCR, index, f"{2 if count else 0}....... 00{count:02x}0000 16:{ranges}"


def what_mstflint_asks(chip: Chip) -> Iterator[tuple[int | str, str, str]]:
    """As at the head of mixed.registers."""
    yield "0x0a:0x50", "-", "00000000"
    yield "0x0a:0x50/0x0f010014", "-", f"{chip.hardware_id:08x}"
    for mailbox_pointer in ("0x00010000", "0x08010000", "0x10010000"):
        yield f"0x0a:0x50/{mailbox_pointer}", "-", "01001000"
    yield "0x0a:0x50/0x00021000", "-", "20000000"
    yield "0x0a:1", "-", "0101"
    yield "0x0a:0xff52", "-", "status=0x0c"
    yield "1:0xff17/4", "-", "00000420"
    yield "1:0xff53", "-", "status=0x0c"
    yield SLTP, "-", f"0{chip.technology}......"
    yield PAOS, "-", ".....101"
    yield PPAOS, "-", "......00"
    yield PMAOS, "-", "....0101"
    # Whether there are histograms at all, asked of IB port 1.
    yield PPHCR, "1:014", "........"
