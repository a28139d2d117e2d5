//! ibping: round trips to another host's ping server, and that server.

use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::shared::serve::{ServiceOptions, serve};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Output, Purpose, Status, Text, Tool,
};
use crate::error::{Classified, ErrorKind};
use crate::fabric::{self, Cause, Fabric};
use crate::sys::signals::Stop;
use crate::text::sanitize;
use crate::wire::{Address, Class, Method, Request, services};

pub static TOOL: Tool = Tool {
    name: "ibping",
    purpose: Purpose::Test,
    summary: "Time round trips to another host",
    description: "\
Sends a ping once a second, and prints how long each reply took. After the last, or on SIGINT or \
SIGTERM, it prints a summary. The exit status is 1 if no ping was answered.

The other host must run the server, `ibping -S`: either this one or that of infiniband-diags. Our \
server waits for a port that is down, attaches again when its device returns, and can run as the \
service ibping@DEVICE:PORT. The packets are GMPs, so both ports must be active.",
    examples: &[
        Example("-c 3 3", "Ping the host with LID 3 three times."),
        Example("-f -c 1000 3", "A thousand pings, back to back, and only the summary."),
        Example("-S -C mlx5_0 -P 1", "Answer pings on this port."),
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS, Common::M_KEY],
    run,
    ..Tool::LEGACY
};

const INTERVAL: Duration = Duration::from_secs(1);
const NO_REPLY: Status = Status(1);

#[derive(Args)]
struct Options {
    /// Stop after this many pings
    #[arg(short, long, value_name = "N")]
    count: Option<String>,
    /// Send each ping as soon as the last has ended, and print only the summary
    #[arg(short, long)]
    flood: bool,
    #[command(flatten)]
    service: ServiceOptions,
    /// The host to ping
    #[arg(required_unless_present = "server")]
    address: Option<String>,
    #[arg(hide = true)]
    ignored: Vec<String>,
}

/// A line of the JSON.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event<'a> {
    Reply {
        sequence: u64,
        host: &'a str,
        round_trip_seconds: f64,
    },
    Lost {
        sequence: u64,
        kind: ErrorKind,
    },
    Summary {
        address: Address,
        #[serde(flatten)]
        tally: &'a Tally,
    },
}

fn run(ctx: &Context) -> Outcome {
    let Context { args, output, connection, .. } = ctx;
    let Options { count, flood, service, address, .. } = args.options()?;
    let oui = service.oui(args)?;
    let count = count.map_or(Ok(u64::MAX), |text| args.number("count", &text))?;
    let (Some(address), false) = (address, service.server) else {
        return serve(ctx, Class::PING, oui, "can't serve class 50 on this port");
    };
    let target = args.target(&address)?;

    let fabric = connection.fabric(Needs::GmpsOnly)?;
    let address = fabric.block_on(connection.resolve(&fabric, &target))?;
    let request = Request::new(address, Class::PING, Method::GET, services::PING, 0).with_oui(oui);
    let mut pinger = Pinger { output, request, flood, tally: Tally::default() };
    let (stop, start) = (Stop::on_signals()?, fabric.now());
    let ending = fabric.block_until(|| stop.is_requested(), pinger.ping(&fabric, count));

    let tally = &Tally { elapsed_seconds: (fabric.now() - start).as_secs_f64(), ..pinger.tally };
    let never_began = matches!(ending, Some(Err(_))) && tally.received + tally.lost == 0;
    if !never_began {
        output.stream(|out| tally.write(out, address), Event::Summary { address, tally })?;
    }
    ending.transpose()?;
    Ok(if tally.received == 0 && tally.transmitted > 0 { NO_REPLY } else { Status::SUCCESS })
}

struct Pinger<'a> {
    output: &'a Output,
    request: Request,
    flood: bool,
    tally: Tally,
}

impl Pinger<'_> {
    async fn ping(&mut self, fabric: &Fabric, count: u64) -> Result<(), Failure> {
        for sequence in 1..=count {
            if sequence > 1 && !self.flood {
                fabric.sleep(INTERVAL).await;
            }
            self.tally.transmitted = sequence;
            match fabric.request("Ping", self.request.clone()).await {
                Ok(reply) => self.answered(&services::text(&reply.mad), reply.round_trip)?,
                Err(error) if matches!(error.cause(), Cause::Transport(_)) => Err(error)?,
                Err(error) => self.lost(&error)?,
            }
        }
        Ok(())
    }

    fn answered(&mut self, host: &str, round_trip: Duration) -> io::Result<()> {
        let (sequence, round_trip_seconds) = (self.tally.transmitted, round_trip.as_secs_f64());
        self.tally.add(host, round_trip_seconds);
        if self.flood {
            return Ok(());
        }
        let (address, time) = (self.request.to, milliseconds(round_trip_seconds));
        self.output.stream(
            |out| writeln!(out, "Pong from {} ({address}): time {time} ms", sanitize(host)),
            Event::Reply { sequence, host, round_trip_seconds },
        )
    }

    fn lost(&mut self, error: &fabric::Error) -> io::Result<()> {
        self.tally.lost += 1;
        if self.tally.lost == 1 {
            self.output.warn(format_args!(
                "{error}; check that `ibping -S` runs there, on that port and with the same OUI"
            ));
        }
        let event = Event::Lost { sequence: self.tally.transmitted, kind: error.kind() };
        if self.flood { Ok(()) } else { self.output.stream(|_| Ok(()), event) }
    }
}

/// A ping that is cut short by a signal is transmitted, but neither received nor lost.
#[derive(Default, Serialize)]
struct Tally {
    host: Option<String>,
    transmitted: u64,
    received: u64,
    lost: u64,
    elapsed_seconds: f64,
    min_round_trip_seconds: Option<f64>,
    mean_round_trip_seconds: Option<f64>,
    max_round_trip_seconds: Option<f64>,
}

impl Tally {
    fn add(&mut self, host: &str, seconds: f64) {
        self.host.get_or_insert_with(|| host.to_owned());
        self.received += 1;
        let min = self.min_round_trip_seconds.get_or_insert(seconds);
        *min = min.min(seconds);
        let mean = self.mean_round_trip_seconds.get_or_insert(seconds);
        *mean += (seconds - *mean) / self.received as f64;
        let max = self.max_round_trip_seconds.get_or_insert(seconds);
        *max = max.max(seconds);
    }

    fn write(&self, out: &mut Text, address: Address) -> io::Result<()> {
        let Self { transmitted, received, lost, .. } = *self;
        let host = sanitize(self.host.as_deref().unwrap_or_default());
        let loss = lost * 100 / transmitted.max(1);
        let elapsed = Duration::from_secs_f64(self.elapsed_seconds).as_millis();
        let times = [
            self.min_round_trip_seconds,
            self.mean_round_trip_seconds,
            self.max_round_trip_seconds,
        ];
        let times = times.map(|time| milliseconds(time.unwrap_or_default()));
        writeln!(out, "\n--- {host} ({address}) ibping statistics ---")?;
        write!(out, "{transmitted} packets transmitted, {received} received, ")?;
        writeln!(out, "{loss}% packet loss, time {elapsed} ms")?;
        writeln!(out, "rtt min/avg/max = {} ms", times.join("/"))
    }
}

fn milliseconds(seconds: f64) -> String {
    let time = Duration::from_secs_f64(seconds);
    format!("{}.{:03}", time.as_millis(), time.as_micros() % 1000)
}

#[cfg(test)]
mod tests;
