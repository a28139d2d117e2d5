//! path: the links between two ports, in both directions.

mod report;

#[cfg(test)]
mod tests;

use clap::Args;

use self::report::Report;
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Target, Tool,
};
use crate::collect::routes::RoundTrip;
use crate::error::ErrorKind;
use crate::model::{Directory, NameMap, Planes, Topology};
use crate::wire::Lid;

pub static TOOL: Tool = Tool {
    name: "path",
    purpose: Purpose::Diagnose,
    summary: "Show each link between two hosts, both ways, and the bottleneck",
    description: "\
Follows the switches' forwarding tables from A to B, and then from B to A, since the way back \
often crosses other switches. For each link it shows the rate, the errors counted at both ends, \
and the transmit wait: the ticks for which the sender had data but no room to send it. Counters \
run from their last reset; `ibdiag top` shows which of them are moving now. BER is the bit \
error rate after correction, at the worse end, where devices have NVIDIA's registers.

It ends by naming the slowest link, or the place where a route breaks and why. Given LIDs, it \
asks only the nodes on the two routes and on the way from here to A. Names take a discovery. \
Where a switch says that adaptive routing is on, it says that this is one path of many. On an XDR \
fabric it follows each plane, which takes a discovery too.

The status is 0 if both routes are whole, 1 if one is broken, and 2 if they could not be followed.",
    examples: &[
        Example("node00014 node00001", "Why is traffic between these two slow?"),
        Example("--json 3 27", "The same by LID, for a script."),
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::NATIVE
};

const BROKEN: Status = Status(1);

#[derive(Args)]
struct Options {
    /// One end: a name, a LID, or with -G a port GUID
    a: String,
    /// The other end
    b: String,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let (a, b) = (args.target(&options.a)?, args.target(&options.b)?);
    let fabric = &connection.fabric(Needs::Smps)?;
    let trip = fabric.block_on(async {
        let lid = async |target: &Target, text: &str| {
            let known =
                if target.is_name() { connection.surveyed(fabric).await.ok() } else { None };
            match known.and_then(|topology| lid_of_planes(topology, args.names(), text)) {
                Some(lid) => Ok(lid),
                None => connection.resolve_lid(fabric, target).await,
            }
        };
        let lids = [lid(&a, &options.a).await?, lid(&b, &options.b).await?];
        if !fabric.local_port()?.lid.is_unicast() {
            return Err(Failure::new(
                ErrorKind::NoSubnetManager,
                "no subnet manager has set up routes",
            )
            .advice("start one; `ibdiag find` and `ibdiag check` work without"));
        }
        let known = if a.is_name() || b.is_name() {
            Some(connection.surveyed(fabric).await?)
        } else {
            None
        };
        let collector = connection.collector();
        let trip = RoundTrip::follow(&collector, fabric, lids, known).await?;
        if !trip.snapshot.topology.has_planes() {
            return Ok(trip);
        }
        let known = connection.surveyed(fabric).await?;
        Ok(RoundTrip::follow_planes(&collector, fabric, lids, known).await?.unwrap_or(trip))
    })?;
    connection.warn_of_unread(&trip.snapshot, |_| true);

    let topology = &trip.snapshot.topology;
    let report =
        Report { trip: &trip, topology, planes: Planes::of(topology), names: args.names() };
    output.text(|out| report.write(out, output.terminals.colour))?;
    output.member("there", report.json(&trip.ways[0]))?;
    output.member("back", report.json(&trip.ways[1]))?;
    output.member("adaptive_routing", report.adaptive_switches())?;
    Ok(if trip.is_whole() { Status::SUCCESS } else { BROKEN })
}

/// Where a name fits the chips of one switch, or an adapter whose ports are the planes of one, any
/// of them will do. `None` for any other name, and for a LID that another node has too.
fn lid_of_planes(topology: &Topology, names: &NameMap, name: &str) -> Option<Lid> {
    let planes = Planes::of(topology);
    let mut nodes = topology.has_planes().then(|| Directory::new(topology, names).named(name))?;
    nodes.retain(|&id| !topology.is_internal_node(id));
    let node = *nodes.iter().min_by_key(|&&id| topology[id].plane())?;
    let port = topology.main_port(node);
    let is_one = if topology[node].is_switch() {
        nodes.iter().all(|id| planes.chips(node).contains(id))
    } else {
        nodes.len() == 1 && planes.planes_of(port).len() == topology[node].ports().count()
    };
    let lid = topology.lid(port).filter(|_| is_one)?;
    topology.lid_holders(lid).all(|holder| holder.node == node).then_some(lid)
}
