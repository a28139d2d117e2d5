//! `-N` and `-w`, which both begin by asking what the device is.

use std::io::{self, Write};

use serde::Serialize;

use super::{Options, settings};
use crate::cli::{Failure, Output, ResultExt, Text};
use crate::error::ErrorKind;
use crate::tools::legacy::shared::agent::Agent;
use crate::wire::smp::NodeDescription;
use crate::wire::vendor::{ConfigRecord, GeneralInfo, Version};
use crate::wire::{Class, ClassPortInfo, Method, Request};

/// An InfiniScale III's ports, in the order of their registers, as the legacy tool numbers them.
const PORTS_BY_REGISTER: [&[u8]; 2] =
    [&[4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19], &[21, 22, 23, 24, 1, 2, 3, 4]];
const FIRST_WAIT_REGISTER: u32 = 0x10_113c;
const REGISTER_STEP: usize = 0x1000;

pub fn describe(agent: &Agent, output: &Output, options: &Options) -> Result<(), Failure> {
    let class = Request::new(agent.address, Class::MELLANOX, Method::GET, ClassPortInfo::ID, 0);
    match agent.request("vendor ClassPortInfo", class) {
        // It only shows that the agent is there, so a saved fabric can do without.
        Err(error) if error.is_not_recorded() => {}
        reply => _ = reply.iberror("classportinfo query")?,
    }
    let info: GeneralInfo = agent.get(0).iberror("generalinfo query")?;
    if options.versions {
        output.text(|out| write_versions(out, &info))?;
        output.member("general_info", versions(&info))?;
    }
    if options.transmit_wait {
        show_transmit_wait(agent, output, info.device_id())?;
    }
    Ok(())
}

#[derive(Serialize)]
struct PortWait {
    port: u8,
    transmit_wait: u32,
}

fn show_transmit_wait(agent: &Agent, output: &Output, device_id: u16) -> Result<(), Failure> {
    if device_id != GeneralInfo::INFINISCALE_III {
        let message = "-w works on an InfiniScale III switch alone";
        return Err(Failure::new(ErrorKind::Unsupported, message)
            .advice("`perfquery` shows any other device's PortXmitWait")
            .iberror(format_args!("Unsupported device ID {device_id:#x}")));
    }
    let mut registers = (FIRST_WAIT_REGISTER..).step_by(REGISTER_STEP);
    for ports in PORTS_BY_REGISTER {
        let addresses = registers.by_ref().take(ports.len());
        let wanted: Vec<_> = addresses.map(|address| ConfigRecord::new(address, 0, 0)).collect();
        let records = settings::exchange(agent, Method::GET, &wanted).iberror("vendstat")?;
        for (&port, transmit_wait) in ports.iter().zip(records.iter().map(ConfigRecord::data)) {
            if transmit_wait != 0 {
                output.text(|out| writeln!(out, "Port {port}: PortXmitWait {transmit_wait:#x}"))?;
            }
            output.element("ports", PortWait { port, transmit_wait })?;
        }
    }
    Ok(())
}

fn write_versions(out: &mut Text, info: &GeneralInfo) -> io::Result<()> {
    let dotted = |Version(parts)| parts.map(|part| format!("{:02}", part.cast_signed())).join(".");
    writeln!(out, "hw_dev_rev:  {:#06x}", info.hardware_revision())?;
    writeln!(out, "hw_dev_id:   {:#06x}", info.device_id())?;
    writeln!(out, "hw_uptime:   {:#010x}", info.uptime_seconds())?;
    writeln!(out, "fw_version:  {}", dotted(info.legacy_firmware_version()))?;
    writeln!(out, "fw_build_id: {:#06x}", info.firmware_build())?;
    let (year, month, day) = (info.firmware_year(), info.firmware_month(), info.firmware_day());
    writeln!(out, "fw_date:     {month:02x}/{day:02x}/{year:04x}")?;
    writeln!(out, "fw_psid:     '{}'", NodeDescription::from(info.psid().as_str()).printable())?;
    writeln!(out, "fw_ini_ver:  {}", info.ini_version().cast_signed())?;
    writeln!(out, "sw_version:  {}", dotted(info.software_version()))
}

#[derive(Serialize)]
struct Versions {
    device_id: u16,
    hardware_revision: u16,
    uptime_seconds: u32,
    firmware_version: Version,
    firmware_build: u32,
    firmware_date: Option<String>,
    psid: String,
    ini_version: u32,
    software_version: Version,
}

fn versions(info: &GeneralInfo) -> Versions {
    let (year, month, day) = (info.firmware_year(), info.firmware_month(), info.firmware_day());
    Versions {
        device_id: info.device_id(),
        hardware_revision: info.hardware_revision(),
        uptime_seconds: info.uptime_seconds(),
        firmware_version: info.firmware_version(),
        firmware_build: info.firmware_build(),
        firmware_date: (year != 0).then(|| format!("{year:04x}-{month:02x}-{day:02x}")),
        psid: info.psid(),
        ini_version: info.ini_version(),
        software_version: info.software_version(),
    }
}
