//! ibportstate: one port's link, shown or changed.

mod change;
mod impact;
mod port;
#[cfg(test)]
mod tests;

use std::io::Write;

use clap::Args;
use serde_json::json;

use self::change::{Action, Change};
use self::port::Port;
use crate::cli::{
    Context, Example, Failure, NEW_OPTIONS, Needs, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::wire::smp::{NodeInfo, PhysicalState, PortState};
use crate::wire::{Address, PortNumber};

pub static TOOL: Tool = Tool {
    name: "ibportstate",
    purpose: Purpose::Change,
    summary: "Show a port's link, or disable, enable, reset or configure it",
    description: "\
With no operation, or with query, it shows a port's state, width and speed, and for an active \
switch port those of the other end too.

One of these changes the state: disable (or off), enable, on (enable only if disabled), reset \
(train the link again), down, arm and active.

Any of these, each with a number, changes a setting: width, speed, espeed and fdr10, which are \
masks of what the link may train to and apply from its next reset; vls and mtu, from 1 to 5; lid, \
smlid and lmc; mkey (anything but a number asks for it), mkeylease and mkeyprot.

--dry-run sends no change. It names the other end of the cable, and the hosts that would be cut \
off or left with fewer paths. On a terminal, a change that would cut off this host or the subnet \
manager, or put the port out of reach for enabling it again, asks first. Off a terminal nothing \
is asked, and nothing extra is sent.",
    examples: &[
        Example("-D 0,1 1", "Port 1 of the switch next to us, and its other end."),
        Example("--dry-run 3 1 disable", "Who would be cut off by disabling port 1 at LID 3?"),
        Example("-D 0,1 2 width 2 reset", "Let port 2 of that switch train to 4x alone, now."),
    ],
    operations: &change::WORDS,
    options: Options::augment_args,
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Do not ask, whatever the change would cut off
    #[arg(long, help_heading = NEW_OPTIONS)]
    yes: bool,
    /// The node whose port it is
    address: String,
    /// The port's number on that node
    port: String,
    /// What to do [default: query]
    #[arg(value_name = "OPERATION")]
    operations: Vec<String>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let target = ctx.args.target(&options.address)?;
    let number = ctx.args.port_number(&options.port)?;
    let change = Change::parse(ctx, &options.operations)?;

    let is_query = change.is_empty();
    let fabric = if is_query {
        ctx.connection.fabric(Needs::Smps)
    } else {
        ctx.connection.fabric_to_change(Needs::Smps)
    }?;
    // A topology file lacks ports' settings, yet its cables tell what a change of state would cut off.
    let details = fabric.ensure_details("ports' settings");
    let can_only_forecast = details.is_err() && ctx.args.is_dry_run() && change.is_of_state_alone();
    if !can_only_forecast {
        details?;
    }
    fabric.block_on(async {
        let (address, _) = ctx.connection.resolve_port(&fabric, Some(target), Some(number)).await?;
        let node = read_node(&fabric, address).await?;
        if can_only_forecast {
            let port = Port::read(&fabric, address, node, number).await?;
            return impact::report(ctx, &fabric, &port, &change).await;
        }
        if change.touches_m_key() && node.is_switch() && number != PortNumber::MANAGEMENT {
            return Err(Failure::invalid("a switch has its M_Key on port 0 alone")
                .iberror("Can't set M_Key fields on switch port != 0"));
        }
        let stage = if is_query { "" } else { "Initial " };
        let kind = if node.is_switch() { "Switch" } else { "CA/RT" };
        ctx.output.text(|out| writeln!(out, "{stage}{kind} PortInfo:"))?;
        let mut port = Port::read(&fabric, address, node, number).await?;
        show(ctx, &fabric, &mut port).await?;
        match is_query {
            true => show_peer(ctx, &fabric, &port).await,
            false => apply(ctx, &fabric, port, &change, options.yes).await,
        }
    })?;
    Ok(Status::SUCCESS)
}

/// The standard attribute is printed even if the vendor's then fails.
async fn show(ctx: &Context, fabric: &Fabric, port: &mut Port) -> Result<(), Failure> {
    let keys = ctx.args.common.keys;
    ctx.output.text(|out| port.write_info(out, keys))?;
    port.read_vendor_info(ctx, fabric).await?;
    Ok(ctx
        .output
        .report_value(|out| port.write_vendor_info(out), || json!({"port": port.json(keys)}))?)
}

async fn read_node(fabric: &Fabric, address: Address) -> Result<NodeInfo, Failure> {
    fabric.get(address, 0).await.iberror("smp query nodeinfo failed")
}

async fn show_peer(ctx: &Context, fabric: &Fabric, port: &Port) -> Result<(), Failure> {
    if port.is_end_port() || port.info.state() != PortState::Active {
        return Ok(ctx.output.json_value(|| json!({"peer": null}))?);
    }
    let onward = port.address.route.then(port.number, fabric.local_port()?.lid);
    let too_far =
        || Failure::invalid("the other end is more than 63 hops away").iberror("Too many hops");
    let address = onward.ok_or_else(too_far)?.into();
    let node = read_node(fabric, address).await.context("the other end")?;
    ctx.output.text(|out| writeln!(out, "Peer PortInfo:"))?;

    let mut peer = Port::read(fabric, address, node, node.local_port()).await?;
    peer.read_vendor_info(ctx, fabric).await?;
    let keys = ctx.args.common.keys;
    ctx.output.report_value(
        |out| peer.write_info(out, keys).and_then(|()| peer.write_vendor_info(out)),
        || json!({"peer": peer.json(keys)}),
    )?;
    if let Some((actual, best)) = port.rate().zip(port.enabled().best_with(&peer.enabled()))
        && actual != best
    {
        ctx.output.warn(format_args!("the link runs at {actual}, though both ends allow {best}"));
    }
    Ok(())
}

async fn apply(
    ctx: &Context,
    fabric: &Fabric,
    mut port: Port,
    change: &Change,
    has_consent: bool,
) -> Result<(), Failure> {
    ctx.output.json_value(|| json!({"after": null}))?;
    if change.action == Some(Action::On) && port.info.physical_state() != PhysicalState::Disabled {
        return Ok(ctx.output.text(|out| writeln!(out, "Port is already in enable state"))?);
    }
    if ctx.args.is_dry_run() {
        impact::report(ctx, fabric, &port, change).await?;
    } else if ctx.output.is_attended() && !has_consent {
        impact::ask(ctx, fabric, &port, change).await?;
        // A Set writes every field back, and the subnet manager may have changed some meanwhile.
        port.info = Port::read(fabric, port.address, port.node, port.number).await?.info;
    }
    if change.action == Some(Action::Disable) {
        ctx.output.text(|out| writeln!(out, "Disable may be irreversible"))?;
    }
    set_vendor_info(ctx, fabric, &mut port, change).await?;
    set_port_info(ctx, fabric, &mut port, change).await
}

async fn set_vendor_info(
    ctx: &Context,
    fabric: &Fabric,
    port: &mut Port,
    change: &Change,
) -> Result<(), Failure> {
    let old = port.vendor.unwrap_or_default();
    let Some(new) = change.vendor_info(old) else { return Ok(()) };
    let now = fabric.update(port.address, port.number.into(), &old, &new).await;
    port.vendor = Some(now.iberror("smp set MLNX ext portinfo failed")?);
    if !ctx.args.is_dry_run() {
        ctx.output.text(|out| writeln!(out, "\nAfter MLNXExtendedPortInfo set:"))?;
        ctx.output.text(|out| port.write_vendor_info(out))?;
    }
    Ok(())
}

async fn set_port_info(
    ctx: &Context,
    fabric: &Fabric,
    port: &mut Port,
    change: &Change,
) -> Result<(), Failure> {
    let new = change.port_info(port.info);
    let old = change::baseline(port, &new);
    let now = fabric.update(port.address, port.set_modifier(), &old, &new).await;
    let explain = |failure: Failure| match failure.kind() {
        ErrorKind::Timeout => {
            failure.advice("the change may have been made, and have cut off its own reply")
        }
        _ => failure,
    };
    port.info = now.or_fail(explain).iberror("smp set portinfo failed")?;
    if !ctx.args.is_dry_run() {
        let keys = ctx.args.common.keys;
        ctx.output.text(|out| writeln!(out, "\nAfter PortInfo set:"))?;
        ctx.output
            .report_value(|out| port.write_info(out, keys), || json!({"after": port.json(keys)}))?;
    }
    Ok(())
}
