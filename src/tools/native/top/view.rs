//! What the user has asked to see, and the keys that change it.

use std::cmp::Ordering;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::monitor::{Link, Monitor};
use crate::model::{NodeId, PortId, folded};
use crate::wire::{Guid, PortNumber};

const PAGE: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Sort {
    /// The busiest links first
    #[default]
    Traffic,
    /// The most congested first
    Wait,
    /// The most faulty first: by new errors, then by old ones
    Errors,
    /// By name and port
    Name,
    /// The highest bit error rate first
    Ber,
}

impl Sort {
    /// Each is chosen by its first letter.
    pub const NAMES: [(Self, &str); 5] = [
        (Self::Traffic, "traffic"),
        (Self::Wait, "wait"),
        (Self::Errors, "errors"),
        (Self::Name, "name"),
        (Self::Ber, "ber"),
    ];

    fn compare(self, monitor: &Monitor, a: &Link, b: &Link) -> Ordering {
        let falling = |figure: fn(&Link) -> Option<f64>| {
            figure(b).unwrap_or(-1.0).total_cmp(&figure(a).unwrap_or(-1.0))
        };
        let place = |link: &Link| (monitor.name(link.port.node), link.port);
        match self {
            Self::Traffic => falling(Link::utilisation),
            Self::Wait => falling(|link| Some(link.wait.rank())),
            Self::Errors => (b.new_errors, b.errors).cmp(&(a.new_errors, a.errors)),
            Self::Ber => falling(|link| Some(link.ber?.0)),
            Self::Name => Ordering::Equal,
        }
        .then_with(|| place(a).cmp(&place(b)))
    }
}

/// One list: every link, or the ports of one switch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct List {
    pub switch: Option<Guid>,
    pub sort: Sort,
    pub filter: String,
    pub selected: usize,
}

impl List {
    pub fn links(&self, monitor: &Monitor) -> Vec<Link> {
        let topology = &monitor.topology;
        let wanted = folded(&self.filter);
        let matching: Vec<bool> =
            topology.nodes().map(|(node, _)| is_called(monitor, node, &wanted)).collect();
        let matches = |port: PortId| matching[port.node.index()];
        let mut ports = Vec::new();
        if self.switch.is_none() {
            // The end that leads is the one that Enter opens.
            let rank = |end: PortId| (topology[end.node].is_switch(), matches(end));
            let links = topology.links().filter(|&(a, b)| matches(a) || matches(b));
            ports.extend(links.map(|(a, b)| if rank(b) > rank(a) { b } else { a }));
            ports.extend(topology.silent_links().filter(|&port| matches(port)));
        } else if let Some(id) = self.switch.and_then(|guid| topology.by_guid(guid)) {
            ports.extend(PortNumber::external(topology[id].info.port_count()).map(|n| id.port(n)));
            ports.retain(|&port| wanted.is_empty() || topology.peer(port).is_some_and(matches));
        }
        let mut links: Vec<_> = ports.into_iter().map(|port| monitor.link(port)).collect();
        links.sort_by(|a, b| self.sort.compare(monitor, a, b));
        links
    }
}

/// Whether a node's name, description or GUID contains this folded text.
fn is_called(monitor: &Monitor, id: NodeId, wanted: &str) -> bool {
    let node = &monitor.topology[id];
    wanted.is_empty()
        || folded(monitor.name(id)).contains(wanted)
        || node.description.is_some_and(|own| folded(&own.text()).contains(wanted))
        || (wanted.starts_with("0x") && node.guid().to_string().contains(&wanted[2..]))
}

#[derive(Debug, Default)]
pub struct View {
    pub list: List,
    /// The list of all links, while a switch is open.
    behind: Option<List>,
    pub is_typing: bool,
    pub has_quit: bool,
}

impl View {
    pub fn new(list: List) -> Self {
        Self { list, ..Self::default() }
    }

    /// `links` are those on the screen.
    pub fn press(&mut self, key: KeyEvent, monitor: &Monitor, links: &[Link]) {
        let last = links.len().saturating_sub(1);
        let selected = self.list.selected.min(last);
        match key.code {
            KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.has_quit = matches!(letter, 'c' | 'd');
            }
            code if self.is_typing => self.type_filter(code),
            KeyCode::Char('q') => self.has_quit = true,
            KeyCode::Char('/') => self.is_typing = true,
            KeyCode::Up | KeyCode::Char('k') => self.list.selected = selected.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.list.selected = last.min(selected + 1),
            KeyCode::PageUp => self.list.selected = selected.saturating_sub(PAGE),
            KeyCode::PageDown => self.list.selected = last.min(selected + PAGE),
            KeyCode::Home => self.list.selected = 0,
            KeyCode::End => self.list.selected = last,
            KeyCode::Enter | KeyCode::Right => self.open(monitor, links.get(selected)),
            KeyCode::Esc | KeyCode::Left => self.back(),
            KeyCode::Char(letter) => self.sort_by(letter),
            _ => {}
        }
    }

    fn sort_by(&mut self, letter: char) {
        if let Some(&(sort, _)) = Sort::NAMES.iter().find(|(_, name)| name.starts_with(letter)) {
            self.list.sort = sort;
            self.list.selected = 0;
        }
    }

    fn type_filter(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(letter) => self.list.filter.push(letter),
            KeyCode::Backspace => _ = self.list.filter.pop(),
            KeyCode::Esc => self.list.filter.clear(),
            _ => {}
        }
        self.is_typing = !matches!(code, KeyCode::Enter | KeyCode::Esc);
        self.list.selected = 0;
    }

    /// Opens the link's switch; from within a switch, the one at the cable's other end.
    fn open(&mut self, monitor: &Monitor, link: Option<&Link>) {
        let Some(link) = link else { return };
        let end = if self.behind.is_some() { link.peer } else { Some(link.port) };
        let Some(end) = end.filter(|end| monitor.topology[end.node].is_switch()) else { return };
        let ports = List {
            switch: Some(monitor.topology[end.node].guid()),
            sort: Sort::Name,
            filter: String::new(),
            selected: end.number.index().saturating_sub(1),
        };
        let previous = std::mem::replace(&mut self.list, ports);
        self.behind.get_or_insert(previous);
    }

    fn back(&mut self) {
        if !self.list.filter.is_empty() {
            self.list.filter.clear();
        } else if let Some(all) = self.behind.take() {
            self.list = all;
        }
    }
}
