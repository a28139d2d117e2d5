//! The command line, but for the options that `details` adds.

use clap::Args;

use crate::cli::{Arguments, Connection, Failure, PortName};
use crate::tools::legacy::shared::agent::Agent;
use crate::wire::PortNumber;

#[derive(Args)]
pub struct Options {
    /// Show the 64-bit counters
    #[arg(short = 'x', long)]
    pub extended: bool,
    /// Show the sum over all ports, or over those given
    #[arg(short, long = "all_ports")]
    pub all_ports: bool,
    /// With -a or port 255, show each port by itself
    #[arg(short, long = "loop_ports")]
    pub loop_ports: bool,
    /// Reset the counters after showing them
    #[arg(short = 'r', long = "reset_after_read")]
    reset_after_read: bool,
    /// Reset the counters without showing them
    #[arg(short = 'R', long = "Reset_only")]
    pub reset_only: bool,
    /// The node to ask [default: the local port]
    pub address: Option<String>,
    /// A port, a range or a list [default: 0]
    ports: Option<String>,
    /// The counters to reset [default: all]
    pub mask: Option<String>,
}

impl Options {
    pub fn resets(&self) -> bool {
        self.reset_only || self.reset_after_read
    }

    pub fn ports(&self, args: &Arguments) -> Result<Ports, Failure> {
        let list = |names| Ok(Ports { names, range: None });
        let Some(text) = &self.ports else {
            let port = if self.all_ports { PortNumber::ALL } else { PortNumber::MANAGEMENT };
            return list(vec![PortName::Number(port)]);
        };
        let listed: Vec<&str> = text.split(',').filter(|port| !port.is_empty()).collect();
        if text.contains(',') && !listed.is_empty() {
            let names = listed.into_iter().map(|port| args.port_name(port));
            return list(names.collect::<Result<_, _>>()?);
        }
        let Some((first, last)) = text.split_once('-') else {
            return list(vec![args.port_name(text)?]);
        };
        let (first, last) = (args.port_name(first)?, args.port_name(last)?);
        if let (Some(first), Some(last)) = (first.number(), last.number()) {
            range(text, first, last)?;
        }
        Ok(Ports { names: vec![first, last], range: Some(text.clone()) })
    }
}

/// The operand `PORTS`.
pub struct Ports {
    /// Never empty.
    names: Vec<PortName>,
    /// As it was written, if the names are the ends of a range.
    range: Option<String>,
}

impl Ports {
    /// The first, if it is a number: it chooses among the ports of an adapter that is named.
    pub fn first_number(&self) -> Option<PortName> {
        self.names[0].number().map(PortName::Number)
    }

    pub fn on(&self, connection: &Connection, agent: &Agent) -> Result<Vec<PortNumber>, Failure> {
        let Agent { fabric, address, .. } = agent;
        let numbers = fabric.block_on(connection.port_numbers(fabric, *address, &self.names))?;
        match &self.range {
            Some(text) => range(text, numbers[0], numbers[1]),
            None => Ok(numbers),
        }
    }
}

fn range(text: &str, first: PortNumber, last: PortNumber) -> Result<Vec<PortNumber>, Failure> {
    if first >= last {
        return Err(Failure::invalid(format_args!("the range {text:?} does not rise"))
            .iberror("max port must be greater than min port in range"));
    }
    Ok((first.0..=last.0).map(PortNumber).collect())
}
