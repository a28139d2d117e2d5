use serde_json::{Value, json};

use crate::cli::testing::{run, run_on};
use crate::simulator::{Builder, Faulty, Subnet};
use crate::wire::vendor::registers::*;

/// Two leaves and a spine. The hosts of leaf001 have optical cables.
fn tree() -> Subnet {
    let mut subnet = Builder::tree(2, 1, 2, 1, 6).build();
    let leaf = subnet.node("leaf001");
    subnet.fit_sensors(|port| port.node == leaf);
    subnet
}
