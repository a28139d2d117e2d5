//! ibccquery: reading congestion control attributes.

use std::io::{self, Write};

use clap::Args;
use serde::Serialize;

use super::{Exchange, NO_SUCH_PORT, Options, PORT_SETTING, ensure_port};
use crate::cli::{
    Common, Context, Example, Failure, Outcome, PortName, Purpose, ResultExt, Status, Tool,
};
use crate::error::ErrorKind;
use crate::tools::legacy::shared::operation::{self, Operation};
use crate::wire::cc::{
    AdapterLog, AdapterSetting, CongestionInfo, CongestionLog, ControlTableBlock, KeyInfo, LogType,
    PortSettingBlock, SwitchLog, SwitchSetting, Timestamp,
};
use crate::wire::{
    Attribute, Class, ClassPortInfo, Dotted, Keys, Layout, Method, PortNumber, Request,
};

pub static TOOL: Tool = Tool {
    name: "ibccquery",
    purpose: Purpose::Query,
    summary: "Read a node's congestion control settings and log",
    description: "\
Asks one node's congestion control agent for an attribute, and prints its fields. It changes \
nothing.

The operations, in any letter case, with their short names: for any node ClassPortInfo (CP), \
CongestionInfo (CI), CongestionKeyInfo (CK), CongestionLog (CL) and Timestamp (TI); for a switch \
SwitchCongestionSetting (SS) and SwitchPortCongestionSetting (SP), which takes a port's number or \
label, or shows them all; and for an adapter CACongestionSetting (CS) and CongestionControlTable \
(CT).",
    examples: &[
        Example("CS 3", "How the adapter with LID 3 slows down, for each service level."),
        Example("SP 101 8", "When port 8 of the switch with LID 101 marks packets."),
        Example("CL 101", "Where that switch has lately seen congestion."),
    ],
    operations: &operation::names(&OPERATIONS),
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::LEGACY
};

type Show = fn(&Exchange) -> Result<(), Failure>;

static OPERATIONS: [Operation<Show>; 9] = [
    Operation("ClassPortInfo", "CP", Exchange::class_port_info),
    Operation("CongestionInfo", "CI", |it| it.simple::<CongestionInfo>("congestion_info")),
    Operation("CongestionKeyInfo", "CK", |it| it.simple::<KeyInfo>("key_info")),
    Operation("CongestionLog", "CL", Exchange::log),
    Operation("SwitchCongestionSetting", "SS", |it| it.simple::<SwitchSetting>("switch_setting")),
    Operation(PORT_SETTING, "SP", Exchange::ports),
    Operation("CACongestionSetting", "CS", Exchange::adapter),
    Operation("CongestionControlTable", "CT", Exchange::table),
    Operation("Timestamp", "TI", |it| it.simple::<Timestamp>("timestamp")),
];

fn run(ctx: &Context) -> Outcome {
    let args = &ctx.args;
    let options: Options = args.options()?;
    let &Operation(name, _, show) = operation::find(&OPERATIONS, &options.operation)?;
    let destination = options.destination(args)?;
    let mut port = PortName::Number(PortNumber::MANAGEMENT);
    if let (PORT_SETTING, [text, ..]) = (name, &options.values[..]) {
        port = options.in_operation(args.port_name(text).iberror(NO_SUCH_PORT))?;
    }

    let mut exchange = options.connect(ctx, name, destination, false)?;
    exchange.agent.port = options.in_operation(exchange.port_number(&ctx.connection, &port))?;
    options.in_operation(show(&exchange))?;
    Ok(Status::SUCCESS)
}

/// An entry of a table, after the number that says which it is.
#[derive(Serialize)]
struct Numbered<L> {
    #[serde(flatten)]
    number: Number,
    #[serde(flatten)]
    entry: L,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Number {
    Port(PortNumber),
    Index(usize),
}

impl Exchange {
    fn heading(&self) -> io::Result<()> {
        self.output.text(|out| writeln!(out, "# {}: {}", self.name, self.agent.address))?;
        self.output.member("address", self.agent.address)
    }

    fn simple<A: Attribute>(&self, key: &str) -> Result<(), Failure> {
        Ok(self.show(key, &self.get::<A>(0)?)?)
    }

    /// As in the legacy tool, the text shows the CC_Key without being asked to.
    fn show(&self, key: &str, attribute: &impl Layout) -> io::Result<()> {
        self.heading()?;
        self.output.text(|out| write!(out, "{}", attribute.dotted(Keys::Shown)))?;
        self.output.member(key, attribute.json(self.keys))
    }

    fn write_entry(&self, label: &str, number: usize, entry: &impl Layout) -> io::Result<()> {
        let fields = entry.dotted(self.keys);
        self.output.text(|out| writeln!(out, "{}\n{fields}", Dotted(label, number)))
    }

    fn class_port_info(&self) -> Result<(), Failure> {
        let address = self.agent.address;
        let request = Request::new(address, Class::CONGESTION, Method::GET, ClassPortInfo::ID, 0);
        let reply = self.explain(self.agent.request(ClassPortInfo::NAME, request), "query")?;
        Ok(self.show("class_port_info", &ClassPortInfo::from_bytes(reply.mad.payload()))?)
    }

    fn log(&self) -> Result<(), Failure> {
        let log: CongestionLog = self.get(0)?;
        match log.log_type() {
            LogType::Switch => Ok(self.show_log(&log, SwitchLog::events)?),
            LogType::Adapter => Ok(self.show_log(&log, AdapterLog::events)?),
            unknown => Err(Failure::new(ErrorKind::BadReply, format!("{unknown} is not known"))
                .iberror("unrecognized log type")),
        }
    }

    fn show_log<B: Layout, E: Layout, const N: usize>(
        &self,
        log: &CongestionLog,
        events: fn(&B) -> [E; N],
    ) -> io::Result<()> {
        let (body, keys) = (log.body::<B>(), self.keys);
        let mut events = events(&body).to_vec();
        events.retain(|event| event.bytes().iter().any(|&byte| byte != 0));
        self.heading()?;
        self.output.text(|out| {
            writeln!(out, "{}{}", log.dotted(keys), body.dotted(keys))?;
            events.iter().try_for_each(|event| writeln!(out, "{}", event.dotted(keys)))
        })?;
        let mut fields = log.json(keys);
        fields.extend(body.json(keys));
        fields["events"] = events.iter().map(|event| event.json(keys)).collect();
        self.output.member("log", fields)
    }

    /// Port 0 stands for all of them.
    fn ports(&self) -> Result<(), Failure> {
        let (wanted, last) = (self.agent.port, self.last_port("query")?);
        self.heading()?;
        ensure_port(wanted, last)?;
        let is_all = wanted == PortNumber::MANAGEMENT;
        let ports = wanted.0..=if is_all { last.0 } else { wanted.0 };
        let ports: Vec<_> = ports.map(PortNumber).collect();
        let block_of = PortSettingBlock::modifier;
        let groups = ports.chunk_by(|&a, &b| block_of(a) == block_of(b));
        let numbers = groups.clone().map(|ports| block_of(ports[0]));
        for (ports, block) in groups.zip(self.agent.get_each::<PortSettingBlock>(numbers)) {
            let block = self.explain(block, "query")?;
            for &port in ports {
                let entry = block.port(port);
                if is_all {
                    self.write_entry("Port", port.index(), &entry)?;
                } else {
                    self.output.text(|out| write!(out, "{}", entry.dotted(self.keys)))?;
                }
                self.output.element("ports", Numbered { number: Number::Port(port), entry })?;
            }
        }
        Ok(())
    }

    fn adapter(&self) -> Result<(), Failure> {
        let setting: AdapterSetting = self.get(0)?;
        self.show("adapter_setting", &setting)?;
        self.output.text(|out| writeln!(out))?;
        let mut levels = setting.service_levels().into_iter().enumerate();
        Ok(levels.try_for_each(|(sl, level)| self.write_entry("SL", sl, &level))?)
    }

    fn table(&self) -> Result<(), Failure> {
        const ENTRIES: usize = ControlTableBlock::ENTRIES;
        let first: ControlTableBlock = self.get(0)?;
        let last = usize::from(first.last_index());
        self.heading()?;
        self.output.text(|out| writeln!(out, "{}", first.dotted(self.keys)))?;
        self.output.member("last_index", last)?;
        self.output.array("entries")?;
        if last == 0 {
            return Ok(());
        }
        let rest = self.agent.get_each(1..=(last / ENTRIES) as u32);
        for (start, block) in (0..).step_by(ENTRIES).zip([Ok(first)].into_iter().chain(rest)) {
            for (index, entry) in (start..=last).zip(self.explain(block, "query")?.entries()) {
                self.write_entry("Entry", index, &entry)?;
                self.output.element("entries", Numbered { number: Number::Index(index), entry })?;
            }
        }
        Ok(())
    }
}
