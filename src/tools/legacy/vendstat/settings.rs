//! The options that read or write a device's settings: `-i`, `-c`, `-R` and `-W`.

use std::io::Write;

use serde::Serialize;

use super::Options;
use crate::cli::{Arguments, Failure, Output};
use crate::fabric::Error;
use crate::tools::legacy::shared::agent::Agent;
use crate::wire::vendor::{ConfigRecord, ConfigSpace, CounterGroupConfig, CounterGroupInfo};
use crate::wire::{Method, Request};

type Records = Vec<ConfigRecord>;

/// The words of configuration space to read, and those to write.
pub fn records(options: &Options, output: &Output) -> Result<(Records, Records), Failure> {
    const MOST: usize = ConfigSpace::CAPACITY;
    let mut reads: Records = options.reads.iter().map(|it| read(it)).collect::<Result<_, _>>()?;
    let writes: Records = options.writes.iter().map(|it| write(it)).collect::<Result<_, _>>()?;
    if writes.len() > MOST {
        return Err(Failure::invalid(format_args!("at most {MOST} words can be written at once")));
    }
    if reads.len() > MOST {
        output.warn(format_args!("only the first {MOST} words are read"));
        reads.truncate(MOST);
    }
    Ok((reads, writes))
}

pub fn groups(args: &Arguments, text: &str) -> Result<CounterGroupConfig, Failure> {
    let (first, second) = text.split_once(',').ok_or_else(|| {
        Failure::usage(format_args!("-c {text:?} is not two numbers, such as 0,1"))
    })?;
    let group =
        |text| args.decimal("counter group", text).map_err(|bad| Failure::usage(bad.message()));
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

fn malformed(option: &str, text: &str, form: &str) -> Failure {
    Failure::usage(format_args!("{option} {text:?} is not {form} in 32-bit hexadecimal"))
}

fn read(text: &str) -> Result<ConfigRecord, Failure> {
    match words(text).as_deref() {
        Some(&[address]) => Ok(ConfigRecord::new(address, 0, u32::MAX)),
        Some(&[address, mask]) => Ok(ConfigRecord::new(address, 0, mask)),
        _ => Err(malformed("-R", text, "ADDRESS[,MASK]")),
    }
}

fn write(text: &str) -> Result<ConfigRecord, Failure> {
    match words(text).as_deref() {
        Some(&[address, value]) => Ok(ConfigRecord::new(address, value, u32::MAX)),
        Some(&[address, value, mask]) => Ok(ConfigRecord::new(address, value, mask)),
        _ => Err(malformed("-W", text, "ADDRESS,VALUE[,MASK]")),
    }
}

pub fn show_groups(agent: &Agent, output: &Output) -> Result<(), Failure> {
    let info: CounterGroupInfo = agent.get(agent.port.into())?;
    output.text(|out| {
        writeln!(out, "counter_group_info:\n{} counter groups", info.group_count())?;
        info.masks().enumerate().try_for_each(|(group, mask)| match mask {
            0 => writeln!(out, "group{group} mask 0"),
            _ => writeln!(out, "group{group} mask {mask:#x}"),
        })
    })?;
    output.member("port", agent.port)?;
    Ok(output.member("group_masks", Vec::from_iter(info.masks()))?)
}

pub fn set_groups(agent: &Agent, output: &Output, new: &CounterGroupConfig) -> Result<(), Failure> {
    let groups = format!("group0 {} group1 {}", new.group0(), new.group1());
    output.text(|out| writeln!(out, "counter_groups_config: configuring {groups}"))?;
    let now = agent.set(agent.port.into(), new)?;
    let is_set = !agent.fabric.settings().dry_run;
    output.member("port", agent.port)?;
    Ok(output.member("groups", is_set.then_some([now.group0(), now.group1()]))?)
}

#[derive(Serialize)]
struct Word {
    address: u32,
    value: u32,
    mask: u32,
}

/// Reads or writes some words, and shows them.
pub fn access(
    agent: &Agent,
    output: &Output,
    method: Method,
    wanted: &[ConfigRecord],
) -> Result<(), Failure> {
    if wanted.is_empty() {
        return Ok(());
    }
    let records = exchange(agent, method, wanted)?;
    if agent.fabric.settings().dry_run && !method.only_reads() {
        return Ok(());
    }
    let key = if method.only_reads() { "read" } else { "written" };
    for record in records {
        let (address, value) = (record.address(), record.data() & record.mask());
        output.text(|out| writeln!(out, "Config space record at {address:#x}: {value:#x}"))?;
        output.element(key, Word { address, value, mask: record.mask() })?;
    }
    Ok(())
}

pub fn exchange(agent: &Agent, method: Method, wanted: &[ConfigRecord]) -> Result<Records, Error> {
    let modifier = ConfigSpace::modifier(wanted.len());
    let request = Request::carrying(agent.address, method, modifier, &ConfigSpace::holding(wanted));
    Ok(agent.call::<ConfigSpace>(request)?.records().into_iter().take(wanted.len()).collect())
}
