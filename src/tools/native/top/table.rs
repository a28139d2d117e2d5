//! Links as cells of text, for the screen and for a pipe alike; and as JSON.

use serde_json::{Value, json};

use super::board::{Board, Figure, Link};
use crate::formats::with_prefix;
use crate::model::PortId;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

pub const COLUMNS: [(&str, Align); 8] = [
    ("PORT", Align::Left),
    ("PEER", Align::Left),
    ("RATE", Align::Left),
    ("OUT b/s", Align::Right),
    ("IN b/s", Align::Right),
    ("USE", Align::Right),
    ("WAIT/s", Align::Right),
    ("ERRORS", Align::Right),
];

pub fn port_name(board: &Board, port: PortId) -> String {
    format!("{}/{}", board.name(port.node), port.number)
}

fn figure(figure: Figure, scale: f64) -> String {
    match figure {
        Figure::Exact(value) => with_prefix(value * scale),
        Figure::AtLeast(value) => format!(">{}", with_prefix(value * scale)),
        Figure::Saturated => "sat.".into(),
        Figure::Unknown => "-".into(),
    }
}

pub fn cells(board: &Board, link: &Link) -> [String; COLUMNS.len()] {
    let info = board.topology[link.port.node].port_info(link.port.number);
    let is_up = info.map(|info| info.is_link_up());
    let count = |count: u64| with_prefix(count as f64);
    [
        port_name(board, link.port),
        match link.peer {
            Some(peer) => port_name(board, peer),
            None if is_up == Some(true) => "(no answer)".into(),
            None => String::new(),
        },
        match link.rate {
            Some(rate) => rate.to_string(),
            None if is_up == Some(false) => "down".into(),
            None => "-".into(),
        },
        figure(link.sent, 8.0),
        figure(link.received, 8.0),
        link.utilisation().map_or("-".into(), |share| format!("{:.0}%", share * 100.0)),
        figure(link.wait, 1.0),
        match (link.errors, link.new_errors) {
            (None, _) => "-".into(),
            (Some(all), 0) => count(all),
            (Some(all), new) => format!("{} +{}", count(all), count(new)),
        },
    ]
}

pub fn text(board: &Board, links: &[Link]) -> String {
    let mut rows = vec![COLUMNS.map(|(title, _)| title.to_owned())];
    rows.extend(links.iter().map(|link| cells(board, link)));
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..COLUMNS.len()).filter_map(widest).collect();
    let line = |row: &[String; COLUMNS.len()]| {
        let cells = row.iter().zip(COLUMNS).zip(&widths);
        let padded = cells.map(|((cell, (_, align)), &width)| match align {
            Align::Left => format!("{cell:<width$}"),
            Align::Right => format!("{cell:>width$}"),
        });
        padded.collect::<Vec<_>>().join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn json(board: &Board, link: &Link) -> Value {
    let end = |port: PortId| {
        let node = &board.topology[port.node];
        json!({"node_guid": node.guid(), "name": board.name_map.text_of(node), "port": port.number})
    };
    let figures = [link.sent, link.received, link.wait];
    json!({
        "from": end(link.port),
        "to": link.peer.map(end),
        "rate": link.rate,
        "transmit_bytes_per_second": link.sent.value(),
        "receive_bytes_per_second": link.received.value(),
        "utilisation": link.utilisation(),
        "transmit_wait_per_second": link.wait.value(),
        "errors": link.errors,
        "new_errors": link.errors.map(|_| link.new_errors),
        "saturated": figures.contains(&Figure::Saturated),
        "reset": figures.iter().any(|figure| matches!(figure, Figure::AtLeast(_))),
    })
}
