//! ibstatus: this host's ports, in the kernel's own notation.

use std::io::{self, Write};

use clap::Args;

use crate::cli::{
    Common, Context, Example, Failure, LocalDevice, Outcome, Output, Purpose, Status, Style, Text,
    Tool,
};
use crate::error::ErrorKind;
use crate::model::{Adapter, AdapterPort};
use crate::text::sanitize;
use crate::transport::umad::NO_DEVICE;
use crate::wire::smp::{PhysicalState, PortState};
use crate::wire::{Gid, PortNumber};

pub static TOOL: Tool = Tool {
    name: "ibstatus",
    purpose: Purpose::Query,
    style: Style::Script,
    summary: "Show the GID, state and rate of this host's ports",
    description: "\
Prints each local RDMA port's default GID, LIDs, state, rate and link layer, as the kernel words \
them. Unlike ibstat it names the link's width and speed, and includes devices that are not \
InfiniBand. It sends nothing and needs no privileges.",
    examples: &[Example("", "Every port of every device.")],
    options: Options::augment_args,
    without: &[Common::FABRIC_OPTIONS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Only these devices, or these ports of them
    #[arg(value_name = "DEVICE[:PORT]")]
    selections: Vec<String>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let mut selections = Vec::new();
    for text in options.selections.iter().take_while(|text| !text.is_empty()) {
        selections.push(match text.split_once(':') {
            Some((name, number)) => (name, Some(args.port_number(number)?)),
            None => (text.as_str(), None),
        });
    }
    let devices = connection.local_devices()?;
    if selections.is_empty() {
        if devices.is_empty() {
            return fatal(output, "No devices", Failure::new(ErrorKind::NoDevice, NO_DEVICE));
        }
        devices.iter().try_for_each(|device| show(output, &device.describe()))?;
    }
    for (name, number) in selections {
        match LocalDevice::named(&devices, name) {
            Ok(device) => show(output, &narrowed(output, device.describe(), number))?,
            Err(failure) => {
                let folder = format!("/sys/class/infiniband/{name}/ports");
                let legacy = format!("device '{name}': sys files not found ({folder})");
                return fatal(output, &legacy, failure);
            }
        }
    }
    Ok(Status::SUCCESS)
}

fn fatal(output: &Output, legacy: &str, failure: Failure) -> Outcome {
    output.text(|out| writeln!(out, "Fatal error:  {}", sanitize(legacy)))?;
    Err(failure)
}

/// A port that does not exist is shown as one of which nothing is known, as scripts expect.
fn narrowed(output: &Output, adapter: Adapter, number: Option<PortNumber>) -> Adapter {
    let Some(number) = number else { return adapter };
    let port = adapter.port(number).cloned().unwrap_or_else(|| {
        output.warn(format_args!("{} has no port {number}", adapter.name));
        AdapterPort { number, ..AdapterPort::default() }
    });
    Adapter { ports: vec![port], ..adapter }
}

fn show(output: &Output, adapter: &Adapter) -> io::Result<()> {
    // In the order of a shell's wildcard, where port 10 comes before port 2.
    let mut ports: Vec<_> = adapter.ports.iter().collect();
    ports.sort_by_cached_key(|port| port.number.to_string());
    output.text(|out| ports.iter().try_for_each(|port| write_port(out, &adapter.name, port)))?;
    output.element("devices", adapter)
}

fn write_port(out: &mut Text, device: &str, port: &AdapterPort) -> io::Result<()> {
    let lines = [
        ("default gid:\t", port.gid.map(gid_text)),
        ("base lid:\t", port.lid.map(|lid| format!("{lid:#x}"))),
        ("sm lid:\t\t", port.sm_lid.map(|lid| format!("{lid:#x}"))),
        ("state:\t\t", port.state.map(state_text)),
        ("phys state:\t", port.physical_state.map(physical_state_text)),
        ("rate:\t\t", port.rate.clone().map(|rate| rate.0)),
        ("link_layer:\t", port.link_layer.clone().or(Some("IB".into()))),
    ];
    writeln!(out, "Infiniband device '{}' port {} status:", sanitize(device), port.number)?;
    for (label, value) in lines {
        writeln!(out, "\t{label} {}", sanitize(value.as_deref().unwrap_or("unknown")))?;
    }
    writeln!(out)
}

fn gid_text(gid: Gid) -> String {
    std::net::Ipv6Addr::from(gid.0).segments().map(|group| format!("{group:04x}")).join(":")
}

fn state_text(state: PortState) -> String {
    const NAMES: [&str; 6] = ["NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"];
    let code = u8::from(state);
    format!("{code}: {}", NAMES.get(usize::from(code)).unwrap_or(&"UNKNOWN"))
}

fn physical_state_text(state: PhysicalState) -> String {
    let code = u8::from(state);
    match state {
        PhysicalState::NoChange | PhysicalState::Unknown(_) => format!("{code}: <unknown>"),
        PhysicalState::PhyTest => format!("{code}: Phy Test"),
        _ => format!("{code}: {state}"),
    }
}

#[cfg(test)]
mod tests;
