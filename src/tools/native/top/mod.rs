//! top: the busiest, most congested and most faulty links, live.

mod bit_errors;
mod monitor;
mod screen;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod view;

use clap::Args;

use self::bit_errors::PortBers;
use self::monitor::Monitor;
use self::terminal::{Display, Interface};
use self::view::{List, Sort, View};
use crate::cli::{Common, Context, Example, Needs, Outcome, Purpose, Source, Status, Ticker, Tool};
use crate::collect::sampler::FabricSampler;
use crate::sys::signals::Stop;

pub static TOOL: Tool = Tool {
    name: "top",
    purpose: Purpose::Watch,
    summary: "Show the busiest, most congested and most faulty links, live",
    description: "\
Reads every port's counters at intervals, and lists the links with their traffic in each \
direction, the share of their rate in use, their transmit wait and their errors. No counter is \
ever reset. A figure after > is a lower bound, because someone else reset its counter, and sat. \
marks a counter that stands at its maximum. BER is the bit error rate after correction, at the \
worse end, since the device last cleared it; it is read once a minute, from NVIDIA's registers.

The keys t, w, e, n and b sort by traffic, wait, errors, name and BER; \
/ filters; the arrows select; Enter \
opens a switch into its ports and their history, and from there follows a cable; Esc goes back; q \
quits.

Off a terminal, or with --json, it measures one interval and prints one table.",
    examples: &[
        Example("", "Watch the fabric."),
        Example("--sort wait --filter spine", "Start at the spines' most congested links."),
        Example("--sort errors --limit 10 --json", "The ten most faulty links, for a script."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING],
    run,
    ..Tool::NATIVE
};

#[derive(Args)]
struct Options {
    /// The time from one reading to the next
    #[arg(long, value_name = "SECONDS", default_value = "2")]
    interval: String,
    /// The order of the links
    #[arg(long, value_enum, value_name = "ORDER", default_value_t)]
    sort: Sort,
    /// Show only the links of nodes whose name or GUID contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Off a terminal, print at most this many links
    #[arg(long, value_name = "N")]
    limit: Option<String>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let interval = ctx.args.interval(&options.interval)?;
    let limit = options.limit.map(|text| ctx.args.number("limit", &text)).transpose()?;
    let filter = options.filter.unwrap_or_default();
    let list = List { sort: options.sort, filter, ..List::default() };
    let top = Top {
        ctx,
        monitor: Monitor::new(ctx.args.names().clone()),
        sampler: FabricSampler::new(ctx.connection.scope(), None, PortBers::sampler()),
        ticker: ctx.connection.ticker(Needs::Smps, interval)?,
    };
    if ctx.output.terminals.stdin && ctx.output.terminals.stdout && !ctx.output.is_json() {
        top.show(list)
    } else {
        top.print(&list, limit.unwrap_or(usize::MAX))
    }
}

struct Top<'a> {
    ctx: &'a Context,
    monitor: Monitor,
    sampler: FabricSampler,
    ticker: Ticker<'a>,
}

impl Top<'_> {
    fn show(mut self, list: List) -> Outcome {
        let source = match self.ctx.args.common.source {
            Source::Device => None,
            Source::Demo => Some("simulated"),
            Source::Saved { .. } => Some("saved fabric"),
        };
        let stop = Stop::on_signals()?.and_on_any_other()?;
        let colour = self.ctx.output.terminals.colour;
        let display = Display { monitor: self.monitor, view: View::new(list), source, colour };
        let interface = Interface::start(display, stop.clone())?;
        let is_over = || stop.is_requested();
        while let Some(result) =
            self.ticker.tick(is_over, async |fabric| self.sampler.collect(fabric).await)
        {
            let sensors = &mut self.sampler.sensors;
            if result.is_err() {
                sensors.give_up();
            }
            // They are decoded here, so that the screen's thread stays free for the keys.
            let bers = sensors.take_news().map(PortBers::new);
            interface.show(result.map_err(|failure| failure.message()), bers);
            self.ticker.meanwhile(is_over, sensors.advance());
        }
        interface.end()?;
        Ok(Status::SUCCESS)
    }

    fn print(mut self, list: &List, limit: usize) -> Outcome {
        let mut trouble = None;
        for is_last in [false, true] {
            let collect = async |fabric: &_| self.sampler.collect(fabric).await;
            let Some(collection) = self.ticker.tick(|| false, collect).transpose()? else { break };
            let sensors = &mut self.sampler.sensors;
            if is_last {
                self.ticker.finish(sensors.advance());
            }
            trouble = collection.trouble(self.ctx.args.names());
            self.monitor.update(Ok(collection), sensors.take_news().map(PortBers::new));
            if !is_last {
                self.ticker.meanwhile(|| false, sensors.advance());
            }
        }
        trouble.iter().chain(&self.monitor.sa_failure).for_each(|it| self.ctx.output.warn(it));

        let monitor = &self.monitor;
        let mut links = list.links(monitor);
        links.truncate(limit);
        table::report(&self.ctx.output, monitor, &links)?;
        Ok(Status::SUCCESS)
    }
}
