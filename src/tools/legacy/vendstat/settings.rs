//! The options that read or write a device's settings: `-i`, `-c`, `-R` and `-W`.

use std::io::Write;

use serde_json::json;

use super::{Device, Options};
use crate::cli::{Context, Failure, Text};
use crate::fabric;
use crate::wire::vendor::{ConfigRecord, ConfigSpace, CounterGroupConfig, CounterGroupInfo};
use crate::wire::{Method, Request};

pub enum Job {
    ShowGroups,
    ChooseGroups(CounterGroupConfig),
    ConfigSpace { reads: Vec<ConfigRecord>, writes: Vec<ConfigRecord> },
}

impl Job {
    /// Every option is checked, also those that another takes precedence over.
    pub fn chosen(ctx: &Context, options: &Options) -> Result<Option<Self>, Failure> {
        let groups = options.groups.as_deref().map(|text| groups(ctx, text)).transpose()?;
        let mut reads =
            options.reads.iter().map(|text| read(text)).collect::<Result<Vec<_>, _>>()?;
        let writes =
            options.writes.iter().map(|text| write(text)).collect::<Result<Vec<_>, _>>()?;
        let most = ConfigSpace::CAPACITY;
        if writes.len() > most {
            return Err(Failure::invalid(format_args!(
                "at most {most} words can be written at once"
            )));
        }
        if reads.len() > most {
            ctx.output.warn(format_args!("only the first {most} words are read"));
            reads.truncate(most);
        }
        Ok(match groups {
            _ if options.group_info => Some(Self::ShowGroups),
            Some(groups) => Some(Self::ChooseGroups(groups)),
            None if reads.is_empty() && writes.is_empty() => None,
            None => Some(Self::ConfigSpace { reads, writes }),
        })
    }

    pub fn changes_device(&self) -> bool {
        match self {
            Self::ShowGroups => false,
            Self::ChooseGroups(_) => true,
            Self::ConfigSpace { writes, .. } => !writes.is_empty(),
        }
    }
}

fn groups(ctx: &Context, text: &str) -> Result<CounterGroupConfig, Failure> {
    let (first, second) = text.split_once(',').ok_or_else(|| {
        Failure::usage(format_args!("-c {text:?} is not two numbers, such as 0,1"))
    })?;
    let group =
        |text| ctx.args.decimal("counter group", text).map_err(|bad| Failure::usage(bad.message()));
    let mut config = CounterGroupConfig::default();
    config.set_group0(group(first)?);
    config.set_group1(group(second)?);
    Ok(config)
}

/// Hexadecimal words between commas, each with or without `0x`.
fn words(text: &str) -> Option<Vec<u32>> {
    let word = |word: &str| {
        let word = word.trim().to_ascii_lowercase();
        u32::from_str_radix(word.strip_prefix("0x").unwrap_or(&word), 16).ok()
    };
    text.split(',').map(word).collect()
}

fn read(text: &str) -> Result<ConfigRecord, Failure> {
    match words(text).as_deref() {
        Some(&[address]) => Ok(ConfigRecord::new(address, 0, u32::MAX)),
        Some(&[address, mask]) => Ok(ConfigRecord::new(address, 0, mask)),
        _ => Err(Failure::usage(format_args!(
            "-R {text:?} is not ADDRESS[,MASK] in 32-bit hexadecimal"
        ))),
    }
}

fn write(text: &str) -> Result<ConfigRecord, Failure> {
    match words(text).as_deref() {
        Some(&[address, value]) => Ok(ConfigRecord::new(address, value, u32::MAX)),
        Some(&[address, value, mask]) => Ok(ConfigRecord::new(address, value, mask)),
        _ => Err(Failure::usage(format_args!(
            "-W {text:?} is not ADDRESS,VALUE[,MASK] in 32-bit hexadecimal"
        ))),
    }
}

impl Device<'_> {
    pub async fn carry_out(&self, job: &Job) -> Result<(), Failure> {
        match job {
            Job::ShowGroups => self.show_groups().await,
            Job::ChooseGroups(config) => self.choose_groups(config).await,
            Job::ConfigSpace { reads, writes } => {
                let read = self.access(Method::GET, "read", reads).await;
                self.access(Method::SET, "written", writes).await.and(read)
            }
        }
    }

    async fn show_groups(&self) -> Result<(), Failure> {
        let info: CounterGroupInfo = self.fabric.get(self.address, self.port.into()).await?;
        let write = |out: &mut Text| {
            writeln!(out, "counter_group_info:\n{} counter groups", info.group_count())?;
            info.masks().enumerate().try_for_each(|(group, mask)| match mask {
                0 => writeln!(out, "group{group} mask 0"),
                _ => writeln!(out, "group{group} mask {mask:#x}"),
            })
        };
        let json = || json!({"port": self.port, "group_masks": info.masks().collect::<Vec<_>>()});
        Ok(self.ctx.output.report_value(write, json)?)
    }

    async fn choose_groups(&self, config: &CounterGroupConfig) -> Result<(), Failure> {
        self.ctx.output.text(|out| {
            let (first, second) = (config.group0(), config.group1());
            writeln!(out, "counter_groups_config: configuring group0 {first} group1 {second}")
        })?;
        let now = self.fabric.set(self.address, self.port.into(), config).await?;
        let groups = (!self.ctx.args.is_dry_run()).then_some([now.group0(), now.group1()]);
        Ok(self.ctx.output.json_value(|| json!({"port": self.port, "groups": groups}))?)
    }

    /// `key` is where the words go in the JSON.
    async fn access(
        &self,
        method: Method,
        key: &str,
        wanted: &[ConfigRecord],
    ) -> Result<(), Failure> {
        if wanted.is_empty() {
            return Ok(());
        }
        let records = self.config_space(method, wanted).await?;
        if self.ctx.args.is_dry_run() && !method.only_reads() {
            return Ok(());
        }
        for record in records {
            let (address, value) = (record.address(), record.data() & record.mask());
            self.ctx.output.report_value(
                |out| writeln!(out, "Config space record at {address:#x}: {value:#x}"),
                || json!({key: [{"address": address, "value": value, "mask": record.mask()}]}),
            )?;
        }
        Ok(())
    }

    pub async fn config_space(
        &self,
        method: Method,
        wanted: &[ConfigRecord],
    ) -> Result<Vec<ConfigRecord>, fabric::Error> {
        let modifier = ConfigSpace::modifier(wanted.len());
        let request =
            Request::carrying(self.address, method, modifier, &ConfigSpace::holding(wanted));
        let reply: ConfigSpace = self.fabric.call(request).await?;
        Ok(reply.records().into_iter().take(wanted.len()).collect())
    }
}
