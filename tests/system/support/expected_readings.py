"""What ibdiag's JSON must hold, given what mstlink and mstreg print. Each known difference is explained where it is allowed for."""

import math
import re
from dataclasses import dataclass
from typing import Any

from nvidia_tools import Fields, Port, Tools

Json = dict[str, Any]

STATES = {
    "Disable": "disabled", "Port PLL Down": "opening", "Polling": "polling", "Active": "active", "Close port": "closing",
    "Physical LinkUp": "phy_up", "Sleep": "sleep", "Rx disable": "receiver_disabled", "Signal detect": "detecting_signal",
    "Receiver detect": "detecting_receiver", "Sync peer": "synchronising", "Negotiation": "negotiating", "Training": "training",
}  # fmt: skip
FECS = {
    "No FEC": "none",
    "Firecode FEC": "firecode",
    "Standard RS-FEC - RS(528,514)": "rs528",
    "Standard LL RS-FEC - RS(271,257)": "rs271",
    "Interleaved Quad RS-FEC - (544,514)": "quad_rs544",
    "Interleaved_Standard_RS-FEC - (544,514)": "interleaved_rs544",
    "Standard_RS-FEC - (544,514)": "rs544",
    "Ethernet_Consortium_LL_50G_RS_FEC- (272,257+1)": "rs272",
    "Interleaved_Ethernet_Consortium_LL_50G_RS_FEC -(272,257+1)": "interleaved_rs272",
    "Interleaved_Standard_RS_FEC_PLR - (544,514)": "interleaved_rs544_plr",
    "RS-FEC - (544,514) + PLR": "rs544_plr",
    "LL-FEC - (271,257) + PLR": "rs271_plr",
    "Ethernet_Consortium_LL_50G_RS_FEC_PLR -(272,257+1)": "rs272_plr",
    "Interleaved_Ethernet_Consortium_LL_50G_RS_FEC_PLR - (272,257+1)": "interleaved_rs272_plr",
    # mstlink has no name for code 5, and another for 8 than the register table that comes with it. ibdiag follows the table.
    "N/A": "quad_rs546_plr",
    "Zero_Latency_FEC": "octet_rs546_plr",
}
FORMS = {
    "QSFP28": "qsfp28", "QSFP+": "qsfp_plus", "SFP28/SFP+": "sfp", "SFP-DD": "sfp_dd", "QSFP-DD": "qsfp_dd",
    "QSFP_CMIS": "qsfp_cmis", "OSFP": "osfp", "DSFP": "dsfp",
}  # fmt: skip
TYPES = {"Active cable (active copper / optics)": "active_cable", "Optical Module (separated)": "transceiver", "Passive copper cable": "passive_copper"}
SIDES = {"Unknown": "undecided", "Local_phy": "local", "Remote_phy": "remote"}
REASONS = {
    "Unknown_reason": "unexplained",
    "Hi_SER_or_Hi_BER": "high_ber",
    "Block_Lock_loss": "block_lock_lost",
    "Alignment_loss": "alignment_lost",
    "FEC_sync_loss": "fec_sync_lost",
    "PLL_lock_loss": "pll_lock_lost",
    "FIFO_overflow": "fifo_overflow",
    "false_SKIP_condition": "false_skip",
    "Minor_Error_threshold_exceeded": "minor_errors",
    "Physical_layer_retransmission_timeout": "retransmission_timeout",
    "Heartbeat_errors": "heartbeat_errors",
    "Link_Layer_credit_monitoring_watchdog": "credit_watchdog",
    "Link_Layer_integrity_threshold_exceeded": "link_integrity",
    "Link_Layer_buffer_overrun": "buffer_overrun",
    "Down_by_outband_command_with_healthy_link": "out_of_band_command",
    "Down_by_outband_command_for_link_with_hi_ber": "out_of_band_command_high_ber",
    "Down_by_inband_command_with_healthy_link": "in_band_command",
    "Down_by_inband_command_for_link_with_hi_ber": "in_band_command_high_ber",
    "Down_by_verification_GW": "verification",
    "Received_Remote_Fault": "remote_fault",
    "Received_TS1": "peer_retrained",
    "Down_by_management_command": "management_command",
    "Cable_was_unplugged": "unplugged",
    "Cable_access_issue": "module_unreadable",
    "Thermal_shutdown": "module_overheated",
    "Current_issue": "overcurrent",
    "Power_budget": "power_budget",
    "Fast_recovery_raw_ber": "raw_ber_recovery",
    "Fast_recovery_effective_ber": "effective_ber_recovery",
    "Fast_recovery_symbol_ber": "symbol_ber_recovery",
    "Fast_recovery_credit_watchdog": "credit_recovery",
}
PCIE_GENERATIONS = {0: None, 1: 1, 2: 2, 4: 3, 16: 4, 32: 5, 64: 6}


@dataclass(frozen=True)
class Rounded:
    """A number that was printed to the nearest `step`. mstlink works in single precision."""

    value: float
    step: float

    def admits(self, ours: Any, own_step: float = 0) -> bool:
        return isinstance(ours, int | float) and abs(ours - self.value) <= (self.step + own_step) / 2 + 2e-7 * abs(self.value) + 1e-9


@dataclass(frozen=True)
class Temperature:
    """mstlink cuts it to whole degrees, and mstreg has the rest."""

    whole: int
    value: float

    def admits(self, ours: Any, own_step: float = 0) -> bool:
        return isinstance(ours, int | float) and abs(ours - self.value) <= own_step / 2 + 1e-9 and math.trunc(self.value) == self.whole


@dataclass(frozen=True)
class Squeezed:
    """mstlink drops every blank from a module's text, and ibdiag only the padding."""

    value: str

    def admits(self, ours: Any, own_step: float = 0) -> bool:
        return isinstance(ours, str) and ours == ours.strip() and ours.replace(" ", "") == self.value


def signed(raw: int) -> int:
    return raw - 0x10000 if raw & 0x8000 else raw


def wide(fields: Fields, name: str) -> int:
    return fields[f"{name}_high"] << 32 | fields[f"{name}_low"]


def readings(text: str) -> tuple[list[float], float, float]:
    """Of `1,2,3 [0..4]`."""
    values, low, high = re.split(r" \[|\.\.", text.removesuffix("]"))
    return [float(value) for value in values.split(",")], float(low), float(high)


def gauge(value: Any, low: Any, high: Any) -> Json:
    """Limits with no room between them are empty: mstlink prints `[0..0]`."""
    are_real = low.value < high.value
    return {"value": value, "low": low if are_real else None, "high": high if are_real else None}


def gauges(text: str, step: float, scale: float = 1) -> list[Json]:
    values, *limits = readings(text)
    return [gauge(*(Rounded(number * scale, step * scale) for number in (value, *limits))) for value in values]


def is_in_microwatts(port: Port) -> bool:
    """Else mstlink has printed the register's own number."""
    return readings(port.sections["Module Info"]["Rx Power Current [dBm]"])[2] != signed(port.module["rx_power_high_th"])


def lanes(port: Port) -> list[Json]:
    shown, raw = port.sections["Module Info"], port.module
    # mstlink 4.31 leaves out the factor, which the register table says applies to the bias and its limits.
    scale = 1 << raw["tx_bias_scaling_factor"]
    rx, tx = (gauges(shown[f"{side} Power Current [dBm]"], 0.001) for side in ("Rx", "Tx"))
    bias = gauges(shown["Bias Current [mA]"], 0.001, scale)
    if port.lanes["rxtx"]:
        # A lane may then transmit on another of the module's lanes than it receives on. mstlink shows the transmitter of the latter.
        for lane in range(len(rx)):
            own = port.lanes[f"tx_lane_{lane}"]
            power = raw[f"tx_power_lane{own}"]
            dbm = signed(power) if not is_in_microwatts(port) else 10 * math.log10(power / 1000) if power else -40
            tx[lane]["value"], bias[lane]["value"] = Rounded(dbm, 0), Rounded(raw[f"tx_bias_lane{own}"] * scale / 500, 0)
    return [{"lane": lane, "rx_power_dbm": rx[lane], "tx_power_dbm": tx[lane], "tx_bias_milliamps": bias[lane]} for lane in range(len(rx))]


def module(port: Port) -> Json | None:
    """A length, a wavelength or a voltage of zero is empty, where mstlink prints 0."""
    shown = port.sections["Module Info"]
    if shown["Identifier"] == "N/A":
        return None
    texts = {"vendor": "Vendor Name", "part_number": "Vendor Part Number", "serial_number": "Vendor Serial Number", "revision": "Rev"}
    expected = {key: Squeezed(shown[name]) for key, name in texts.items()} | {
        "form_factor": FORMS[shown["Identifier"]],
        "type": TYPES[shown["Cable Type"]],
        "length_meters": float(shown["Transfer Distance [m]"]) or None,
    }
    if expected["type"] == "passive_copper":
        return expected | {"wavelength_nm": None, "temperature_celsius": None, "voltage_volts": None, "lanes": []}
    expected["wavelength_nm"] = int(shown["Wavelength [nm]"]) or None
    if shown["Temperature [C]"] == "N/A":
        # mstlink takes a temperature of zero to mean that nothing is measured, and prints no reading at all.
        return expected | {"temperature_celsius": None}
    [now], *limits = readings(shown["Temperature [C]"])
    exact = (signed(port.module[name]) / 256 for name in ("temperature", "temperature_low_th", "temperature_high_th"))
    [voltage] = gauges(shown["Voltage [mV]"], 0.1, 0.001)
    return expected | {
        "temperature_celsius": gauge(*map(Temperature, map(int, (now, *limits)), exact)),
        "voltage_volts": voltage if voltage["value"].value else None,
        "lanes": lanes(port),
    }


def ber(text: str) -> float:
    return 0 if text == "15E-255" else float(text)


def bit_errors(port: Port) -> Json:
    """A 28 nm chip has no symbol errors, and mstlink prints its lanes in one string."""
    shown = port.sections["Physical Counters and BER Info"]
    by_lane = shown["Raw Physical Errors Per Lane"]
    return {
        "seconds": Rounded(60 * float(shown["Time Since Last Clear [Min]"]), 6),
        "received_bits": wide(port.bit_counters, "phy_received_bits"),
        "raw_ber": ber(shown["Raw Physical BER"]),
        "effective_ber": ber(shown["Effective Physical BER"]),
        "symbol_ber": ber(shown["Symbol BER"]) if "Symbol BER" in shown else None,
        "raw_errors_by_lane": [int(it) for it in (by_lane.split(",") if isinstance(by_lane, str) else by_lane["values"])],
        "effective_errors": int(shown["Effective Physical Errors"]),
        "symbol_errors": int(shown["Symbol Errors"]) if "Symbol Errors" in shown else None,
    }


def past_bit_errors(amber: dict[str, str]) -> Json | None:
    """Of a link that is down, which only the CSV has. 0E-0 is an empty register."""
    if amber["Raw_BER"] == "0E-0":
        return None
    rates = {f"{name.lower()}_ber": ber(amber[f"{name}_BER"]) for name in ("Raw", "Effective", "Symbol")}
    return rates | {"effective_errors": int(amber["Effective_Errors"]), "symbol_errors": int(amber["Symbol_Errors"])}


def histogram(port: Port) -> list[Json] | None:
    bins = []
    rows = port.sections.get("Histogram of FEC Errors", {})
    for index in range(len(rows) - 1):
        span, count = rows[f"Bin {index}"]["values"]
        ends = [int(end) for end in re.findall(r"\d+", span)]
        bins.append({"least_errors": ends[0], "most_errors": ends[-1], "codewords": int(count)})
    return bins or None


def last_down(port: Port) -> Json | None:
    """mstlink 4.31 does not read a 28 nm chip's. From reason 32 on it has no names, or others than its own register table."""
    is_remote, code = divmod(int(port.amber.get("e2e_reason_opcode", port.link_down["e2e_reason_opcode"])), 100)
    if not code:
        return None
    side = SIDES[port.amber["down_blame"]] if port.amber else list(SIDES.values())[port.link_down["down_blame"]]
    name = port.amber.get("remote_reason_opcode" if is_remote else "local_reason_opcode")
    return {"side": side, "reason_code": code} | ({"reason": REASONS[name]} if name and code < 32 else {})


def end(port: Port) -> Json:
    operation, trouble = port.sections["Operational Info"], port.sections["Troubleshooting Info"]
    is_up, plugged = operation["State"] == "Active", module(port)
    expected = {
        "phy_state": STATES[operation["State"]],
        "phy_rate": operation["Width"] + operation["Speed"].removeprefix("IB-") if is_up else None,
        "fec": FECS[operation["FEC"]] if is_up else None,
        "is_plugged": plugged is not None,
        "module": plugged,
        "fec_histogram": histogram(port),
        "diagnosis": {"opcode": int(trouble["Status Opcode"]), "message": trouble["Recommendation"]},
        "last_down": last_down(port),
        # The physical layer's own counts. `mstlink -c` prints those of PortCounters.
        "link_downs": int(port.amber.get("Link_Down", port.events["link_down_events"])),
        "recoveries": int(port.amber.get("successful_recovery_events", port.events["successful_recovery_events"])),
    }
    if is_up or port.amber:
        expected["bit_errors"] = bit_errors(port) if is_up else past_bit_errors(port.amber)
    return expected


def text(dwords: list[int]) -> str | None:
    return b"".join(dword.to_bytes(4, "big") for dword in dwords).rstrip(b"\0").decode() or None


def array(fields: Fields, name: str) -> list[int]:
    return [fields[f"{name}[{index}]"] for index in range(sum(key.startswith(f"{name}[") for key in fields))]


def sensor(tools: Tools, lid: int, index: int) -> Json:
    read = tools.mstreg(lid, "MTMP", sensor_index=index, slot_index=0)
    now, peak, high = (signed(read[name]) / 8 for name in ("temperature", "max_temperature", "temperature_threshold_hi"))
    name = text([read["sensor_name_hi"], read["sensor_name_lo"]])
    # The low threshold only ends a warning of heat.
    return {"sensor": index, "name": name, "temperature_celsius": {"value": now, "low": None, "high": high}, "peak_celsius": peak}


def fans(tools: Tools, lid: int) -> list[Json]:
    def mask(fields: Fields, name: str) -> int:
        return fields[f"{name}_msb"] << 10 | fields[name]

    fitted, alarms = mask(tools.mstreg(lid, "MFCR"), "tacho_active"), tools.mstreg(lid, "FORE")

    def state(fan: int) -> str:
        return "too_slow" if mask(alarms, "fan_under_limit") >> fan & 1 else "too_fast" if mask(alarms, "fan_over_limit") >> fan & 1 else "ok"

    return [{"fan": fan, "rpm": tools.mstreg(lid, "MFSM", tacho=fan)["rpm"], "state": state(fan)} for fan in range(16) if fitted >> fan & 1]


def supplies(tools: Tools, lid: int) -> list[Json]:
    """mstreg prints only dwords. Their meaning is not NVIDIA's word, but what fits the dumps of real switches."""
    read = tools.mstreg(lid, "MSPS")
    if not any(read.values()):
        return []
    return [
        {
            "supply": index,
            "is_present": dwords[0] >> 28 == 5,
            "has_power": dwords[0] >> 4 & 15 == 1,
            "is_fan_ok": {2: True, 3: None}.get(dwords[1] & 15, False),
            "watts": dwords[2] - 0x80000000 or None,
            "serial_number": text(dwords[4:10]),
            "part_number": text(dwords[12:17]),
        }
        for index, dwords in enumerate([array(read, "psu0"), array(read, "psu1")])
    ]


def pcie(tools: Tools, lid: int) -> Json:
    read = tools.mstreg(lid, "MPEIN", depth=0, pcie_index=0, node=0)
    active, capable = ({"generation": PCIE_GENERATIONS[read[f"link_speed_{it}"]], "lanes": read[f"link_width_{it}"]} for it in ("active", "enabled"))
    return {"active": active, "capable": capable, "slot_generation": PCIE_GENERATIONS[read["link_peer_max_speed"]]}


def device(tools: Tools, lid: int, is_switch: bool) -> Json:
    """Of an adapter, ibdiag reads only the chip's sensor."""
    general, system = tools.mstreg(lid, "MGIR"), tools.mstreg(lid, "MSGI")
    fitted = tools.mstreg(lid, "MTCAP", slot_index=0)
    sensors = [sensor(tools, lid, index) for index in range(63) if (fitted["sensor_map_hi"] << 32 | fitted["sensor_map_lo"]) >> index & 1]
    return {
        "psid": bytes(array(general, "psid")).rstrip(b"\0").decode(),
        "firmware_version": ".".join(str(general[f"extended_{part}"]) for part in ("major", "minor", "sub_minor")),
        "uptime_seconds": general["uptime"],
        "product": text(array(system, "product_name")),
        "part_number": text(array(system, "part_number")),
        "serial_number": text(array(system, "serial_number")),
        "revision": text([system.get("revision", 0)]),
        "temperature_celsius": sensors[0]["temperature_celsius"]["value"],
        "sensors": sensors,
        "fans": fans(tools, lid) if is_switch else None,
        "supplies": supplies(tools, lid) if is_switch else None,
        "pcie": None if is_switch else pcie(tools, lid),
    }
