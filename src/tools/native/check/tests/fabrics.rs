//! Fabrics of several designs, cabled as an installer would: each switch's ports in order.

use crate::simulator::Builder;

const PORTS: u8 = 40;

/// Uplinks start here.
const FIRST_UPLINK: u8 = PORTS / 2 + 1;

#[derive(Clone, Copy)]
pub enum Hosts {
    /// So many on each leaf, with one adapter each.
    Single(u8),
    /// So many on each leaf, with so many adapters each on that leaf.
    Whole(u8, u8),
    /// So many on each group of so many leaves, with an adapter on each.
    Rails(u8, u8),
}

#[derive(Clone, Copy)]
pub struct FatTree {
    pub pods: u8,
    /// In each pod.
    pub leaves: u8,
    pub spines: u8,
    /// From a leaf to each of its spines.
    pub cables: u8,
    /// For each spine of a pod; 0 makes two tiers.
    pub cores: u8,
    pub hosts: Hosts,
}

pub const TWO_TIERS: FatTree =
    FatTree { pods: 1, leaves: 8, spines: 4, cables: 2, cores: 0, hosts: Hosts::Single(8) };
pub const RAILS: FatTree = FatTree { spines: 8, cables: 1, hosts: Hosts::Rails(8, 4), ..TWO_TIERS };
pub const THREE_TIERS: FatTree =
    FatTree { pods: 4, leaves: 4, spines: 4, cables: 2, cores: 4, hosts: Hosts::Whole(2, 4) };

impl FatTree {
    /// `leaf01`…, `spine01`…, `core01`…, and `gpu001`… with `mlx5_0`….
    pub fn builder(self) -> Builder {
        let mut builder = Builder::new();
        for (name, count) in [
            ("leaf", self.pods * self.leaves),
            ("spine", self.pods * self.spines),
            ("core", self.spines * self.cores),
        ] {
            for number in 1..=count {
                builder = builder.switch(&format!("{name}{number:02}"), PORTS);
            }
        }
        for leaf in 0..self.pods * self.leaves {
            builder = self.add_hosts(builder, leaf);
            for uplink in 0..self.spines * self.cables {
                let spine = leaf / self.leaves * self.spines + uplink / self.cables;
                let port = leaf % self.leaves * self.cables + uplink % self.cables + 1;
                let (leaf, spine) = (name("leaf", leaf), name("spine", spine));
                builder = builder.cable((&leaf, FIRST_UPLINK + uplink), (&spine, port));
            }
        }
        for spine in 0..self.pods * self.spines {
            for uplink in 0..self.cores {
                let (core, port) =
                    (spine % self.spines * self.cores + uplink, spine / self.spines + 1);
                let (spine, core) = (name("spine", spine), name("core", core));
                builder = builder.cable((&spine, FIRST_UPLINK + uplink), (&core, port));
            }
        }
        builder
    }

    fn add_hosts(self, mut builder: Builder, leaf: u8) -> Builder {
        let (hosts, adapters, row, rail) = match self.hosts {
            Hosts::Single(hosts) => (hosts, 1, leaf, 0),
            Hosts::Whole(hosts, adapters) => (hosts, adapters, leaf, 0),
            Hosts::Rails(hosts, rails) => (hosts, 1, leaf / rails, leaf % rails),
        };
        for place in 0..hosts * adapters {
            let host = usize::from(row) * usize::from(hosts) + usize::from(place / adapters) + 1;
            let description = format!("gpu{host:03} mlx5_{}", rail + place % adapters);
            builder = builder.host(&description, (&name("leaf", leaf), place + 1));
        }
        builder
    }
}

fn name(tier: &str, index: u8) -> String {
    format!("{tier}{:02}", index + 1)
}
