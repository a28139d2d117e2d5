//! ibccquery: reading congestion control attributes.

use std::io::Write;

use clap::Args;
use serde_json::{Map, Value, json};

use super::{Agent, NO_SUCH_PORT, Operation, Options, ensure_port, explain};
use crate::cli::{Common, Context, Example, Failure, Outcome, Purpose, ResultExt, Status, Tool};
use crate::error::ErrorKind;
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
SwitchCongestionSetting (SS) and SwitchPortCongestionSetting (SP), which takes a port or shows \
them all; and for an adapter CACongestionSetting (CS) and CongestionControlTable (CT).",
    examples: &[
        Example("CS 3", "How the adapter with LID 3 slows down, for each service level."),
        Example("SP 101 8", "When port 8 of the switch with LID 101 marks packets."),
        Example("CL 101", "Where that switch has lately seen congestion."),
    ],
    operations: &[
        "ClassPortInfo",
        "CongestionInfo",
        "CongestionKeyInfo",
        "CongestionLog",
        "SwitchCongestionSetting",
        "SwitchPortCongestionSetting",
        "CACongestionSetting",
        "CongestionControlTable",
        "Timestamp",
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::LEGACY
};

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let operation = options.operation(&TOOL)?;
    let (key, target) = (options.key()?, options.target(ctx)?);
    let port = options.values.first().filter(|_| operation == Operation::Ports);
    let port = port.map(|text| ctx.args.port_number(text).iberror(NO_SUCH_PORT)).transpose();
    let port = options.in_operation(port)?.filter(|&port| port != PortNumber::MANAGEMENT);

    let fabric = ctx.connection.fabric(operation.needs())?;
    let agent = Agent { ctx, address: options.resolve(ctx, &fabric, &target)?, fabric, key };
    options.in_operation(agent.fabric.block_on(agent.query(operation, port)))?;
    Ok(Status::SUCCESS)
}

/// The fields of an entry of a table, after the number that says which it is.
fn numbered(key: &str, number: usize, entry: &impl Layout) -> Value {
    let number = (key.to_owned(), number.into());
    std::iter::once(number).chain(entry.json(Keys::Hidden)).collect::<Map<_, _>>().into()
}

impl Agent<'_> {
    async fn query(&self, operation: Operation, port: Option<PortNumber>) -> Result<(), Failure> {
        match operation {
            Operation::ClassPortInfo => self.class_port_info().await,
            Operation::Info => {
                self.simple::<CongestionInfo>(
                    "CongestionInfo",
                    "congestion_info",
                    "congestion info",
                )
                .await
            }
            Operation::Key => {
                self.simple::<KeyInfo>("CongestionKeyInfo", "key_info", "congestion key info").await
            }
            Operation::Switch => {
                let what = "switch congestion setting";
                self.simple::<SwitchSetting>("SwitchCongestionSetting", "switch_setting", what)
                    .await
            }
            Operation::Timestamp => {
                self.simple::<Timestamp>("Timestamp", "timestamp", "timestamp").await
            }
            Operation::Log => self.log().await,
            Operation::Ports => self.ports(port).await,
            Operation::Adapter => self.adapter().await,
            Operation::Table => self.table().await,
        }
    }

    async fn simple<A: Attribute>(
        &self,
        title: &str,
        key: &str,
        what: &'static str,
    ) -> Result<(), Failure> {
        self.show(title, key, &self.get::<A>(0, what).await?)
    }

    /// As in the legacy tool, the text shows the CC_Key without being asked to.
    fn show(&self, title: &str, key: &str, attribute: &impl Layout) -> Result<(), Failure> {
        let address = self.address;
        Ok(self.ctx.output.report_value(
            |out| write!(out, "# {title}: {address}\n{}", attribute.dotted(Keys::Shown)),
            || json!({"address": address, key: attribute.json(self.ctx.args.common.keys)}),
        )?)
    }

    /// Entries of a table, each under its number. `label` is for the text, and `keys` are the
    /// JSON's for the list and for the number.
    fn show_entries<L: Layout>(
        &self,
        label: &str,
        keys: (&str, &str),
        entries: impl IntoIterator<Item = (usize, L)>,
    ) -> Result<(), Failure> {
        for (number, entry) in entries {
            self.ctx.output.report_value(
                |out| writeln!(out, "{}\n{}", Dotted(label, number), entry.dotted(Keys::Hidden)),
                || json!({keys.0: [numbered(keys.1, number, &entry)]}),
            )?;
        }
        Ok(())
    }

    async fn class_port_info(&self) -> Result<(), Failure> {
        let request =
            Request::new(self.address, Class::CONGESTION, Method::GET, ClassPortInfo::ID, 0);
        let reply = self.fabric.request(ClassPortInfo::NAME, request.with_key(self.key)).await;
        let reply = reply.or_fail(explain).iberror("class port info query failed")?;
        self.show(
            "ClassPortInfo",
            "class_port_info",
            &ClassPortInfo::from_bytes(reply.mad.payload()),
        )
    }

    async fn log(&self) -> Result<(), Failure> {
        let log: CongestionLog = self.get(0, "congestion log").await?;
        match log.log_type() {
            LogType::Switch => {
                self.show_log(&log, log.body::<SwitchLog>(), |body| body.events().into())
            }
            LogType::Adapter => {
                self.show_log(&log, log.body::<AdapterLog>(), |body| body.events().into())
            }
            unknown => {
                let failure =
                    Failure::new(ErrorKind::BadReply, format_args!("{unknown} is not known"));
                Err(failure.iberror("unrecognized log type"))
            }
        }
    }

    fn show_log<B: Layout, E: Layout>(
        &self,
        log: &CongestionLog,
        body: B,
        events: impl Fn(&B) -> Vec<E>,
    ) -> Result<(), Failure> {
        let mut events = events(&body);
        events.retain(|event| event.bytes().iter().any(|&byte| byte != 0));
        let (address, keys) = (self.address, Keys::Hidden);
        Ok(self.ctx.output.report_value(
            |out| {
                writeln!(
                    out,
                    "# CongestionLog: {address}\n{}{}",
                    log.dotted(keys),
                    body.dotted(keys)
                )?;
                events.iter().try_for_each(|event| writeln!(out, "{}", event.dotted(keys)))
            },
            || {
                let mut fields = log.json(keys);
                fields.extend(body.json(keys));
                fields["events"] = events.iter().map(|event| event.json(keys)).collect();
                json!({"address": address, "log": fields})
            },
        )?)
    }

    async fn ports(&self, only: Option<PortNumber>) -> Result<(), Failure> {
        let read = |number| self.get::<PortSettingBlock>(number, "switch port congestion setting");
        let (address, last) = (self.address, self.last_port("query").await?);
        self.ctx.output.report_value(
            |out| writeln!(out, "# SwitchPortCongestionSetting: {address}"),
            || json!({"address": address}),
        )?;
        if let Some(port) = only {
            ensure_port(port, last)?;
            let setting = read(PortSettingBlock::modifier(port)).await?.port(port);
            return Ok(self.ctx.output.report_value(
                |out| write!(out, "{}", setting.dotted(Keys::Hidden)),
                || json!({"ports": [numbered("port", port.index(), &setting)]}),
            )?);
        }
        let blocks: Vec<_> = (0..=PortSettingBlock::modifier(last)).map(read).collect();
        for (number, block) in (0..).zip(blocks) {
            let block = block.await?;
            let ports = (0..=last.0).map(PortNumber);
            let held = ports.filter(|&port| PortSettingBlock::modifier(port) == number);
            self.show_entries(
                "Port",
                ("ports", "port"),
                held.map(|port| (port.index(), block.port(port))),
            )?;
        }
        Ok(())
    }

    async fn adapter(&self) -> Result<(), Failure> {
        let setting: AdapterSetting = self.get(0, "ca congestion setting").await?;
        self.show("CACongestionSetting", "adapter_setting", &setting)?;
        Ok(self.ctx.output.text(|out| {
            writeln!(out)?;
            setting.service_levels().iter().enumerate().try_for_each(|(sl, level)| {
                writeln!(out, "{}\n{}", Dotted("SL", sl), level.dotted(Keys::Hidden))
            })
        })?)
    }

    async fn table(&self) -> Result<(), Failure> {
        let read =
            |number| self.get::<ControlTableBlock>(number as u32, "congestion control table");
        let (address, first) = (self.address, read(0).await?);
        let last = usize::from(first.last_index());
        self.ctx.output.report_value(
            |out| {
                writeln!(out, "# CongestionControlTable: {address}\n{}", first.dotted(Keys::Hidden))
            },
            || json!({"address": address, "last_index": last, "entries": []}),
        )?;
        if last == 0 {
            return Ok(());
        }
        let show = |number: usize, block: ControlTableBlock| {
            let entries = (number * ControlTableBlock::ENTRIES..=last).zip(block.entries());
            self.show_entries("Entry", ("entries", "index"), entries)
        };
        let rest: Vec<_> = (1..=last / ControlTableBlock::ENTRIES).map(read).collect();
        show(0, first)?;
        for (number, block) in (1..).zip(rest) {
            show(number, block.await?)?;
        }
        Ok(())
    }
}
