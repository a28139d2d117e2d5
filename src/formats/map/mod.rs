//! A map of the fabric by tier, as SVG.
//!
//! To stay readable with hundreds of switches, a host is a small square under its switch, parallel
//! cables are one line, and the details are in tooltips. `layout` places them, and this file draws.

mod layout;

use std::collections::BTreeMap;
use std::io::{self, Write};

use self::layout::{Frame, Layout, MARGIN};
use super::markup::escape;
use crate::model::{NameMap, NamedNode, NodeId, Planes, PortId, Topology};

/// Scoped, since the map may be part of a page.
const STYLE: &str = "\
.map{background:#fff;font:11px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace}\
.map text{fill:#1b2733;dominant-baseline:central}.map .heading{font:15px sans-serif}\
.map .tier{fill:#667;font:12px sans-serif}.map .switch text{text-anchor:middle}\
.map .switch rect{fill:#e3edf8;stroke:#4a709c}.map .end{fill:#8fb39a}.map .other{fill:#c5cad0}\
.map .cable{fill:none;stroke:#4a709c}.map .cable:hover{stroke:#000;stroke-opacity:1;stroke-width:3}\
.map .cable.marked{stroke-opacity:1;stroke-width:3;stroke:var(--mark)}\
.map .switch.marked rect{stroke-width:3;stroke:var(--mark);fill:var(--tint)}\
.map rect.marked{fill:var(--mark);stroke:var(--mark);stroke-width:2}\
.map .info{--mark:#7b61c4;--tint:#ece6fb}.map .warning{--mark:#e08a00;--tint:#fff0d2}\
.map .error{--mark:#d21f1f;--tint:#fddcdc}";

const MOST_NOTES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alert {
    Info,
    Warning,
    Error,
}

impl Alert {
    /// Also its class in the styles.
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// What can be marked. A host's cable is too short to see, so the host stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spot {
    Node(NodeId),
    Between(NodeId, NodeId),
}

/// Nodes and cables to colour, each with notes for its tooltip.
#[derive(Debug, Default)]
pub struct Marks(BTreeMap<Spot, (Alert, Vec<String>)>);

impl Marks {
    /// Marks a port's cable or, if it has none, its node.
    pub fn mark_port(&mut self, topology: &Topology, port: PortId, alert: Alert, note: &str) {
        let (near, far) = (port.node, topology.peer(port).map_or(port.node, |peer| peer.node));
        let spot = match [near, far].into_iter().find(|&end| !topology[end].is_switch()) {
            Some(end) => Spot::Node(end),
            None if near == far => Spot::Node(near),
            None => Spot::Between(near.min(far), near.max(far)),
        };
        self.mark(spot, alert, note);
    }

    fn mark(&mut self, spot: Spot, alert: Alert, note: &str) {
        let (worst, notes) = self.0.entry(spot).or_insert((alert, Vec::new()));
        *worst = alert.max(*worst);
        if notes.len() < MOST_NOTES && !notes.iter().any(|known| known == note) {
            notes.push(note.to_owned());
        }
    }

    /// The same marks on the merged topology, where those of a chip are its switch's.
    fn on_merged(&self, planes: &Planes, merged: &Topology) -> Self {
        let mut marks = Self::default();
        for (&spot, (alert, notes)) in &self.0 {
            let ends = match spot {
                Spot::Node(node) => [node, node],
                Spot::Between(a, b) => [a, b],
            };
            let [Some(a), Some(b)] = ends.map(|end| planes.node_in(merged, end)) else { continue };
            let spot = if a == b { Spot::Node(a) } else { Spot::Between(a.min(b), a.max(b)) };
            notes.iter().for_each(|note| marks.mark(spot, *alert, note));
        }
        marks
    }

    fn alert(&self, spot: Spot) -> Option<Alert> {
        self.0.get(&spot).map(|&(alert, _)| alert)
    }

    fn class(&self, spot: Spot) -> String {
        self.alert(spot).map(|alert| format!(" marked {}", alert.name())).unwrap_or_default()
    }

    fn tooltip(&self, spot: Spot, subject: &str) -> String {
        let notes = self.0.get(&spot).into_iter().flat_map(|(_, notes)| notes);
        let notes: String = notes.map(|note| format!("\n{}", escape(note))).collect();
        format!("<title>{}{notes}</title>", escape(subject))
    }
}

struct Map<'a> {
    topology: &'a Topology,
    names: &'a NameMap,
    marks: &'a Marks,
    layout: Layout,
}

/// One `<svg>` element, which is a whole file or can stand in an HTML page.
pub fn write_svg(
    out: &mut dyn Write,
    topology: &Topology,
    names: &NameMap,
    marks: &Marks,
) -> io::Result<()> {
    let planes = Planes::of(topology);
    let topology = &*planes.merged();
    let marks = &marks.on_merged(&planes, topology);
    let map = Map { topology, names, marks, layout: Layout::of(topology, names) };
    let Layout { width, height, .. } = map.layout;
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="map" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}">"#
    )?;
    writeln!(out, r##"<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>"##)?;
    map.write_legend(out)?;
    map.write_cables(out)?;
    map.write_nodes(out)?;
    writeln!(out, "</svg>")
}

impl Map<'_> {
    fn write_legend(&self, out: &mut dyn Write) -> io::Result<()> {
        let hosts = self.topology.nodes().filter(|(_, node)| node.is_host()).count();
        let (switches, links) = (self.layout.switches.len(), self.topology.links().count());
        writeln!(
            out,
            r#"<text class="heading" x="{MARGIN}" y="{MARGIN}">{switches} switches, {hosts} host adapters (green squares), {links} links</text>"#
        )?;
        for (tier, y) in self.layout.tiers.iter().enumerate() {
            let name = if tier == 0 { "leaves".to_owned() } else { format!("tier {}", tier + 1) };
            writeln!(out, r#"<text class="tier" x="{MARGIN}" y="{y:.0}">{name}</text>"#)?;
        }
        Ok(())
    }

    fn write_cables(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut bundles: BTreeMap<(NodeId, NodeId), usize> = BTreeMap::new();
        for (a, b) in self.topology.links().map(|(a, b)| (a.node, b.node)) {
            if self.topology[a].is_switch() && self.topology[b].is_switch() {
                *bundles.entry((a, b)).or_default() += 1;
            }
        }
        // The more lines there are the fainter they are, so that the pattern shows and not a blot.
        let opacity = (6.0 / (bundles.len() as f32).sqrt()).clamp(0.04, 0.7);
        let mut bundles = Vec::from_iter(bundles);
        bundles.sort_by_key(|&((a, b), _)| self.marks.alert(Spot::Between(a, b)));
        writeln!(out, r#"<g stroke-opacity="{opacity:.2}">"#)?;
        for ((a, b), cables) in bundles {
            let spot = Spot::Between(a, b);
            let (a, b) = (&self.layout.switches[&a], &self.layout.switches[&b]);
            writeln!(
                out,
                r#"<path class="cable{}" stroke-width="{:.1}" d="{}">{}</path>"#,
                self.marks.class(spot),
                (cables as f32).sqrt(),
                line_between(a.frame, b.frame),
                self.marks.tooltip(spot, &format!("{} to {}: {cables} ×", a.label, b.label)),
            )?;
        }
        writeln!(out, "</g>")
    }

    fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        for (&id, switch) in &self.layout.switches {
            let (frame, (x, y)) = (switch.frame, switch.frame.centre());
            let turn = if frame.height > frame.width { -90 } else { 0 };
            writeln!(
                out,
                r#"<g class="switch{}">{}<rect {} rx="3"/><text transform="translate({x:.1} {y:.1}) rotate({turn})">{}</text></g>"#,
                self.marks.class(Spot::Node(id)),
                self.tooltip(id),
                rectangle(frame),
                escape(&switch.label),
            )?;
            for &(end, square) in &switch.ends {
                let kind = if self.topology[end].is_host() { "end" } else { "other" };
                let (mark, tooltip) = (self.marks.class(Spot::Node(end)), self.tooltip(end));
                writeln!(
                    out,
                    r#"<rect class="{kind}{mark}" {}>{tooltip}</rect>"#,
                    rectangle(square)
                )?;
            }
        }
        Ok(())
    }

    fn tooltip(&self, id: NodeId) -> String {
        let node = &self.topology[id];
        self.marks.tooltip(Spot::Node(id), &NamedNode::new(node, self.names).to_string())
    }
}

fn rectangle(Frame { left, top, width, height }: Frame) -> String {
    format!(r#"x="{left:.1}" y="{top:.1}" width="{width:.0}" height="{height:.0}""#)
}

/// Straight between tiers, and an arch within one.
fn line_between(a: Frame, b: Frame) -> String {
    let (upper, lower) = if a.top <= b.top { (a, b) } else { (b, a) };
    let (from, to) = (upper.centre().0, lower.centre().0);
    if upper.top < lower.top {
        return format!("M{from:.0} {:.0}L{to:.0} {:.0}", upper.bottom(), lower.top);
    }
    let rise = ((from - to).abs() / 8.0).clamp(16.0, 50.0);
    let (top, middle) = (upper.top, (from + to) / 2.0);
    format!("M{from:.0} {top:.0}Q{middle:.0} {:.0} {to:.0} {top:.0}", top - rise)
}
