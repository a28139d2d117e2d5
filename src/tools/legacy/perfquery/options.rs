//! The command line, and what it asks for.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::details::{DETAILS, Detail};
use crate::cli::{Context, Failure};
use crate::wire::PortNumber;

#[derive(Args)]
pub struct Options {
    /// Show the 64-bit counters
    #[arg(short = 'x', long)]
    extended: bool,
    /// Show the sum over all ports, or over those given
    #[arg(short, long = "all_ports")]
    all_ports: bool,
    /// With -a or port 255, show each port by itself
    #[arg(short, long = "loop_ports")]
    loop_ports: bool,
    /// Reset the counters after showing them
    #[arg(short = 'r', long = "reset_after_read")]
    reset_after_read: bool,
    /// Reset the counters without showing them
    #[arg(short = 'R', long = "Reset_only")]
    reset_only: bool,
    #[command(flatten)]
    detail: DetailOption,
    /// The node to ask [default: the local port]
    pub address: Option<String>,
    /// A port, a range or a list [default: 0]
    ports: Option<String>,
    /// The counters to reset [default: all]
    mask: Option<String>,
    #[arg(hide = true)]
    pub surplus: Vec<String>,
}

/// An option for each row of [`DETAILS`]. Of several, the first in the table wins.
struct DetailOption(Option<&'static Detail>);

impl Args for DetailOption {
    fn augment_args(command: Command) -> Command {
        command.args(DETAILS.iter().map(|detail| {
            let option = Arg::new(detail.long).long(detail.long).short(detail.short);
            option.action(ArgAction::SetTrue).help(detail.help).help_heading("Other counters")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for DetailOption {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(DETAILS.iter().find(|detail| matches.get_flag(detail.long))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}

pub struct Plan {
    pub detail: Option<&'static Detail>,
    pub extended: bool,
    /// Never empty.
    pub ports: Vec<PortNumber>,
    pub sums: bool,
    pub loops: bool,
    pub reads: bool,
    pub resets: bool,
    pub mask: Option<u64>,
}

impl Plan {
    pub fn new(ctx: &Context, options: &Options) -> Result<Self, Failure> {
        let detail = options.detail.0;
        let ports = match &options.ports {
            Some(text) => ports(ctx, text)?,
            None if options.all_ports => vec![PortNumber::ALL],
            None => vec![PortNumber::MANAGEMENT],
        };
        let widest_mask = detail.map_or(u32::MAX.into(), |detail| detail.widest_mask);
        let mask =
            options.mask.as_deref().map(|text| ctx.args.number_in("mask", text, 0..=widest_mask));
        Ok(Self {
            detail,
            extended: options.extended,
            ports,
            sums: options.all_ports,
            loops: options.loop_ports,
            reads: !options.reset_only,
            resets: options.reset_only || options.reset_after_read,
            mask: mask.transpose()?,
        })
    }
}

fn ports(ctx: &Context, text: &str) -> Result<Vec<PortNumber>, Failure> {
    let listed: Vec<&str> = text.split(',').filter(|port| !port.is_empty()).collect();
    if text.contains(',') && !listed.is_empty() {
        return listed.into_iter().map(|port| ctx.args.port_number(port)).collect();
    }
    let Some((first, last)) = text.split_once('-') else {
        return Ok(vec![ctx.args.port_number(text)?]);
    };
    let (first, last) = (ctx.args.port_number(first)?, ctx.args.port_number(last)?);
    if first >= last {
        return Err(Failure::invalid(format_args!("the range {text:?} does not rise"))
            .iberror("max port must be greater than min port in range"));
    }
    Ok((first.0..=last.0).map(PortNumber).collect())
}
