//! The command line, but for the options that `details` adds.

use clap::Args;

use crate::cli::{Arguments, Failure};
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

    /// Never empty.
    pub fn ports(&self, args: &Arguments) -> Result<Vec<PortNumber>, Failure> {
        let Some(text) = &self.ports else {
            return Ok(vec![if self.all_ports { PortNumber::ALL } else { PortNumber::MANAGEMENT }]);
        };
        let listed: Vec<&str> = text.split(',').filter(|port| !port.is_empty()).collect();
        if text.contains(',') && !listed.is_empty() {
            return listed.into_iter().map(|port| args.port_number(port)).collect();
        }
        let Some((first, last)) = text.split_once('-') else {
            return Ok(vec![args.port_number(text)?]);
        };
        let (first, last) = (args.port_number(first)?, args.port_number(last)?);
        if first >= last {
            return Err(Failure::invalid(format_args!("the range {text:?} does not rise"))
                .iberror("max port must be greater than min port in range"));
        }
        Ok((first.0..=last.0).map(PortNumber).collect())
    }
}
