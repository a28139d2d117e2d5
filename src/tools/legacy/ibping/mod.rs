//! ibping: round trips to another host's ping server, and that server.

use std::io::{self, Write};
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Text, Tool};
use crate::error::Classified;
use crate::fabric::{self, Cause, Fabric};
use crate::sys::signals::Stop;
use crate::text::sanitize;
use crate::tools::legacy::shared::serve::{Service, ServiceOptions};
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

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let oui = options.service.oui(ctx)?;
    let count = options.count.map_or(Ok(u64::MAX), |text| ctx.args.number("count", &text))?;
    let Some(address) = options.address.filter(|_| !options.service.server) else {
        let complaint = "can't serve class 50 on this port";
        return Service { class: Class::PING, oui, complaint }.serve(ctx);
    };
    let target = ctx.args.target(&address)?;

    let fabric = ctx.connection.fabric(Needs::GmpsOnly)?;
    let address = fabric.block_on(ctx.connection.resolve(&fabric, &target))?;
    let request = Request::new(address, Class::PING, Method::GET, services::PING, 0).with_oui(oui);
    let mut pinger = Pinger { ctx, request, flood: options.flood, tally: Tally::default() };
    let (stop, start) = (Stop::on_signals()?, fabric.now());
    let ending = fabric.block_on(stop.interrupts(pinger.ping(&fabric, count)));

    let (tally, elapsed) = (pinger.tally, fabric.now() - start);
    let never_began = matches!(ending, Some(Err(_))) && tally.received + tally.lost == 0;
    if !never_began {
        ctx.output.stream_value(
            |out| tally.write(out, address, elapsed),
            || tally.json(address, elapsed),
        )?;
    }
    ending.transpose()?;
    Ok(if tally.received == 0 && tally.transmitted > 0 { NO_REPLY } else { Status::SUCCESS })
}

struct Pinger<'a> {
    ctx: &'a Context,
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
        self.tally.add(host, round_trip);
        let (address, time) = (self.request.to, milliseconds(round_trip));
        self.show(
            |out| writeln!(out, "Pong from {} ({address}): time {time} ms", sanitize(host)),
            || {
                json!({
                    "event": "reply",
                    "sequence": self.tally.transmitted,
                    "host": host,
                    "round_trip_seconds": round_trip.as_secs_f64(),
                })
            },
        )
    }

    fn lost(&mut self, error: &fabric::Error) -> io::Result<()> {
        self.tally.lost += 1;
        if self.tally.lost == 1 {
            self.ctx.output.warn(format_args!(
                "{error}; check that `ibping -S` runs there, on that port and with the same OUI"
            ));
        }
        let sequence = self.tally.transmitted;
        self.show(
            |_| Ok(()),
            || json!({"event": "lost", "sequence": sequence, "kind": error.kind()}),
        )
    }

    fn show(
        &self,
        text: impl FnOnce(&mut Text) -> io::Result<()>,
        json: impl FnOnce() -> Value,
    ) -> io::Result<()> {
        if self.flood { Ok(()) } else { self.ctx.output.stream_value(text, json) }
    }
}

/// A ping that is cut short by a signal is transmitted, but neither received nor lost.
#[derive(Default)]
struct Tally {
    host: Option<String>,
    transmitted: u64,
    received: u64,
    lost: u64,
    shortest: Option<Duration>,
    longest: Option<Duration>,
    total: Duration,
}

impl Tally {
    fn add(&mut self, host: &str, round_trip: Duration) {
        self.host.get_or_insert_with(|| host.to_owned());
        self.received += 1;
        self.shortest = Some(self.shortest.unwrap_or(round_trip).min(round_trip));
        self.longest = self.longest.max(Some(round_trip));
        self.total += round_trip;
    }

    fn round_trips(&self) -> [Option<Duration>; 3] {
        let mean = (self.received > 0).then(|| self.total.div_f64(self.received as f64));
        [self.shortest, mean, self.longest]
    }

    fn write(&self, out: &mut Text, address: Address, elapsed: Duration) -> io::Result<()> {
        let Self { transmitted, received, lost, .. } = *self;
        let host = sanitize(self.host.as_deref().unwrap_or_default());
        let times = self.round_trips().map(|time| milliseconds(time.unwrap_or_default()));
        writeln!(out, "\n--- {host} ({address}) ibping statistics ---")?;
        writeln!(
            out,
            "{transmitted} packets transmitted, {received} received, {}% packet loss, time {} ms",
            lost * 100 / transmitted.max(1),
            elapsed.as_millis()
        )?;
        writeln!(out, "rtt min/avg/max = {} ms", times.join("/"))
    }

    fn json(&self, address: Address, elapsed: Duration) -> Value {
        let [min, mean, max] = self.round_trips().map(|time| time.map(|time| time.as_secs_f64()));
        json!({
            "event": "summary",
            "address": address,
            "host": self.host,
            "transmitted": self.transmitted,
            "received": self.received,
            "lost": self.lost,
            "elapsed_seconds": elapsed.as_secs_f64(),
            "min_round_trip_seconds": min,
            "mean_round_trip_seconds": mean,
            "max_round_trip_seconds": max,
        })
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{}.{:03}", time.as_millis(), time.as_micros() % 1000)
}

#[cfg(test)]
mod tests;
