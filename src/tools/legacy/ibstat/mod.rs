//! ibstat: this host's adapters and their ports.

use std::io::{self, Write};

use clap::Args;

use crate::cli::{
    Common, Context, Example, Failure, LocalDevice, Outcome, Output, Purpose, Status, Text, Tool,
};
use crate::error::ErrorKind;
use crate::model::{Adapter, AdapterPort, NominalRate};
use crate::text::sanitize;
use crate::transport::umad::NO_DEVICE;
use crate::wire::smp::{NodeType, PhysicalState, PortState};
use crate::wire::{PortNumber, Speed};

pub static TOOL: Tool = Tool {
    name: "ibstat",
    purpose: Purpose::Query,
    summary: "Show this host's adapters and the state of their ports",
    description: "\
Prints what the drivers say of each local adapter: its firmware and GUIDs and, for each port, its \
state, rate and LIDs. It sends nothing and needs no privileges.

A working port is Active and LinkUp. Initializing means that the link is up but no subnet manager \
has configured it; Polling, that nothing is heard on the cable.",
    examples: &[
        Example("", "Every adapter and port."),
        Example("-l", "Only the adapters' names, as -C takes them."),
        Example("-p", "Only the port GUIDs."),
    ],
    options: Options::augment_args,
    without: &[Common::SENDING],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Print only the names of the devices
    #[arg(short = 'l', long = "list_of_cas")]
    names: bool,
    /// Leave out the ports
    #[arg(short, long)]
    short: bool,
    /// Print only the port GUIDs
    #[arg(short = 'p', long = "port_list")]
    port_guids: bool,
    /// Only this device
    device: Option<String>,
    /// Only this port of it
    port: Option<String>,
    #[arg(hide = true)]
    ignored: Vec<String>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let port = options.port.map(|text| args.port_number(&text)).transpose()?;
    let mut devices = connection.local_devices()?;
    devices.retain(LocalDevice::is_infiniband);
    if let Some(name) = &options.device {
        devices = vec![LocalDevice::named(&devices, name)?.clone()];
    } else if devices.is_empty() {
        output.warn(NO_DEVICE);
    }

    let mut adapters = devices.iter().map(LocalDevice::describe).filter(is_endpoint);
    if options.port_guids {
        let ports = adapters.flat_map(|adapter| adapter.ports);
        let guids = ports.filter_map(|port| port.guid()).filter(|guid| guid.0 != 0);
        list(output, "port_guids", guids.map(|guid| guid.to_string()).collect())?;
    } else if options.names {
        list(output, "names", devices.iter().map(|device| device.name().to_owned()).collect())?;
    } else if let (Some(number), false) = (port, options.short) {
        adapters.try_for_each(|adapter| show_port(output, adapter, number))?;
    } else {
        output.array("devices")?;
        for adapter in adapters {
            output.text(|out| write_adapter(out, &adapter))?;
            let ports = if options.short { &[][..] } else { &adapter.ports };
            output.text(|out| ports.iter().try_for_each(|port| write_port(out, port, "\t")))?;
            output.element("devices", adapter)?;
        }
    }
    Ok(Status::SUCCESS)
}

/// False for a device that only carries another's SMPs: it has no GID and makes no connections.
fn is_endpoint(adapter: &Adapter) -> bool {
    const CONNECTION_MANAGEMENT: u32 = 1 << 16;
    let connects =
        |port: &AdapterPort| port.capability_mask.unwrap_or(0) & CONNECTION_MANAGEMENT != 0;
    adapter.ports.iter().any(|port| port.gid.is_some() || connects(port))
}

fn list(output: &Output, key: &str, items: Vec<String>) -> io::Result<()> {
    output.text(|out| items.iter().try_for_each(|item| writeln!(out, "{}", sanitize(item))))?;
    output.member(key, items)
}

fn show_port(output: &Output, adapter: Adapter, number: PortNumber) -> Result<(), Failure> {
    let Some(port) = adapter.port(number) else {
        let message = format!("{} has no port {number}", adapter.name);
        if output.is_json() {
            return Err(Failure::new(ErrorKind::NoDevice, message));
        }
        // Scripts know this to end with status 0.
        output.warn(message);
        return Ok(());
    };
    output.text(|out| writeln!(out, "{}: '{}'", kind(&adapter), sanitize(&adapter.name)))?;
    output.text(|out| write_port(out, port, ""))?;
    Ok(output.element("devices", Adapter { ports: vec![port.clone()], ..adapter })?)
}

fn kind(adapter: &Adapter) -> &'static str {
    match adapter.node_type {
        Some(NodeType::Adapter) => "CA",
        Some(NodeType::Switch) => "Switch",
        Some(NodeType::Router) => "Router",
        _ => "???",
    }
}

fn write_adapter(out: &mut Text, adapter: &Adapter) -> io::Result<()> {
    let text = |value: &Option<String>| sanitize(value.as_deref().unwrap_or_default()).into_owned();
    let highest_port = adapter.ports.last().map(|port| port.number).unwrap_or_default();
    writeln!(out, "{} '{}'", kind(adapter), sanitize(&adapter.name))?;
    writeln!(out, "\t{} type: {}", kind(adapter), text(&adapter.model))?;
    writeln!(out, "\tNumber of ports: {highest_port}")?;
    writeln!(out, "\tFirmware version: {}", text(&adapter.firmware_version))?;
    writeln!(out, "\tHardware version: {}", text(&adapter.hardware_version))?;
    writeln!(out, "\tNode GUID: {}", adapter.node_guid.unwrap_or_default())?;
    writeln!(out, "\tSystem image GUID: {}", adapter.system_guid.unwrap_or_default())
}

/// The heading is indented once, and the lines under it twice.
fn write_port(out: &mut Text, port: &AdapterPort, indent: &str) -> io::Result<()> {
    let state = match port.state {
        Some(PortState::Initialize) => "Initializing".into(),
        Some(PortState::NoChange | PortState::Unknown(_)) | None => "???".into(),
        Some(state) => state.to_string(),
    };
    let physical_state = match port.physical_state {
        Some(PhysicalState::NoChange) => "No state change".into(),
        Some(PhysicalState::Unknown(_)) | None => "???".into(),
        Some(state) => state.to_string(),
    };
    let lines = [
        ("State", state),
        ("Physical state", physical_state),
        ("Rate", port.rate.as_ref().map_or("0".into(), rate_text)),
        ("Base lid", port.lid.unwrap_or_default().to_string()),
        ("LMC", port.lmc.unwrap_or_default().to_string()),
        ("SM lid", port.sm_lid.unwrap_or_default().to_string()),
        ("Capability mask", format!("{:#010x}", port.capability_mask.unwrap_or_default())),
        ("Port GUID", port.guid().unwrap_or_default().to_string()),
        ("Link layer", sanitize(port.link_layer.as_deref().unwrap_or("IB")).into_owned()),
    ];
    writeln!(out, "{indent}Port {}:", port.number)?;
    lines.iter().try_for_each(|(label, value)| writeln!(out, "{indent}{indent}{label}: {value}"))
}

fn rate_text(rate: &NominalRate) -> String {
    let is_fdr10 = rate.link_rate().is_some_and(|rate| rate.speed == Speed::Fdr10);
    let gigabits = rate.gigabits_per_second().unwrap_or_default();
    format!("{gigabits}{}", if is_fdr10 { " (FDR10)" } else { "" })
}

#[cfg(test)]
mod tests;
