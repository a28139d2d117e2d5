//! The local adapters, as `/sys/class` describes them.
//!
//! Each value is read when it is asked for, because most cost the driver a firmware command. Any
//! file may be missing, empty or unreadable, so each value is optional.

use std::fmt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use crate::model::physical::{Pcie, PcieRate};
use crate::model::{Adapter, AdapterPort, Counter, NominalRate};
use crate::wire::smp::{Capabilities, NodeType, PhysicalState, PortState};
use crate::wire::{Gid, Guid, Lid, PKey, PortNumber, Sl};

/// A folder that holds `infiniband` and `infiniband_mad`.
#[derive(Clone, Debug)]
pub struct Sysfs(PathBuf);

impl Default for Sysfs {
    fn default() -> Self {
        Self("/sys/class".into())
    }
}

impl Sysfs {
    /// Every RDMA device, in the order of their names.
    pub fn devices(&self) -> Vec<Device> {
        let folder = self.0.join("infiniband");
        let mut names = entries(&folder);
        names.sort();
        names.into_iter().map(|name| Device { folder: folder.join(&name), name }).collect()
    }

    pub fn has_umad_module(&self) -> bool {
        text(&self.0, "infiniband_mad/abi_version").is_some()
    }

    /// The file through which a port's MADs pass.
    pub fn umad_file(&self, port: &Port) -> Option<PathBuf> {
        let folder = self.0.join("infiniband_mad");
        let leads_to_port = |name: &String| {
            let folder = folder.join(name);
            text(&folder, "ibdev").as_ref() == Some(&port.device)
                && number(&folder, "port") == Some(port.number.0)
        };
        let mut names = entries(&folder).into_iter().filter(|name| name.starts_with("umad"));
        names.find(leads_to_port).map(|name| Path::new("/dev/infiniband").join(name))
    }
}

#[derive(Clone, Debug)]
pub struct Device {
    pub name: String,
    folder: PathBuf,
}

impl Device {
    /// `None` for an RDMA device of another family, such as iWARP.
    pub fn node_type(&self) -> Option<NodeType> {
        let node_type = NodeType::from(number::<u8>(&self.folder, "node_type")?);
        (!matches!(node_type, NodeType::Unknown(_))).then_some(node_type)
    }

    pub fn model(&self) -> Option<String> {
        text(&self.folder, "hca_type")
    }

    pub fn psid(&self) -> Option<String> {
        text(&self.folder, "board_id")
    }

    pub fn firmware_version(&self) -> Option<String> {
        text(&self.folder, "fw_ver")
    }

    pub fn node_guid(&self) -> Option<Guid> {
        guid(&self.folder, "node_guid")
    }

    pub fn driver(&self) -> Option<String> {
        Some(text(&self.folder, "device/uevent")?.strip_prefix("DRIVER=")?.to_owned())
    }

    /// The devices of the physical function that this one is a virtual or scalable function of.
    /// A guest or a container sees none.
    pub fn parents(&self) -> Vec<String> {
        let folders = ["device/physfn/infiniband", "device/../infiniband"];
        folders.iter().flat_map(|folder| entries(&self.folder.join(folder))).collect()
    }

    /// `None` for a virtual function, which has no link of its own. It is capable of no more lanes
    /// than its slot has.
    pub fn pcie(&self) -> Option<Pcie> {
        let card = self.folder.join("device");
        let active = pcie_rate(&card, "current")?;
        // The kernel follows the link before it goes up, and so comes to the port above the card.
        let slot = pcie_rate(&card.join(".."), "max");
        let mut capable = pcie_rate(&card, "max");
        if let (Some(capable), Some(slot)) = (&mut capable, slot) {
            capable.lanes = capable.lanes.min(slot.lanes);
        }
        Some(Pcie { active, capable, slot_generation: slot.map(|slot| slot.generation) })
    }

    /// Reads everything.
    pub fn describe(&self) -> Adapter {
        Adapter {
            name: self.name.clone(),
            node_type: self.node_type(),
            model: self.model(),
            firmware_version: self.firmware_version(),
            hardware_version: text(&self.folder, "hw_rev"),
            node_guid: self.node_guid(),
            system_guid: guid(&self.folder, "sys_image_guid"),
            ports: self.ports().iter().map(Port::describe).collect(),
        }
    }

    /// In the order of their numbers. A switch has port 0 alone.
    pub fn ports(&self) -> Vec<Port> {
        let folder = self.folder.join("ports");
        let port = |name: String| {
            let number = PortNumber(name.parse().ok()?);
            Some(Port { device: self.name.clone(), number, folder: folder.join(name) })
        };
        let mut ports: Vec<_> = entries(&folder).into_iter().filter_map(port).collect();
        ports.sort_by_key(|port| port.number);
        ports
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub device: String,
    pub number: PortNumber,
    folder: PathBuf,
}

impl Port {
    pub fn state(&self) -> Option<PortState> {
        number::<u8>(&self.folder, "state").map(PortState::from)
    }

    pub fn physical_state(&self) -> Option<PhysicalState> {
        number::<u8>(&self.folder, "phys_state").map(PhysicalState::from)
    }

    pub fn rate(&self) -> Option<NominalRate> {
        text(&self.folder, "rate").map(NominalRate)
    }

    pub fn lid(&self) -> Option<Lid> {
        number(&self.folder, "lid").map(Lid)
    }

    pub fn lmc(&self) -> Option<u8> {
        number(&self.folder, "lid_mask_count")
    }

    pub fn sm_lid(&self) -> Option<Lid> {
        number(&self.folder, "sm_lid").map(Lid)
    }

    pub fn sm_sl(&self) -> Option<Sl> {
        number(&self.folder, "sm_sl").map(Sl)
    }

    pub fn capability_mask(&self) -> Option<u32> {
        number(&self.folder, "cap_mask")
    }

    pub fn gid(&self) -> Option<Gid> {
        text(&self.folder, "gids/0")?.parse().ok()
    }

    /// `None` too for a virtual function that has not been given one.
    pub fn guid(&self) -> Option<Guid> {
        self.gid().map(Gid::guid).filter(|guid| guid.0 != 0)
    }

    /// Whether it has queue pair 0, and so can send SMPs.
    pub fn has_smi(&self) -> bool {
        let mask = self.capability_mask().unwrap_or(0);
        !Capabilities::from_bits_retain(mask.into()).contains(Capabilities::SM_DISABLED)
    }

    /// One of the error counters, or that of packets sent.
    pub fn counter(&self, counter: Counter) -> Option<u64> {
        number(&self.folder.join("counters"), counter_file(counter)?)
    }

    /// The partition table, read only as far as it is needed.
    pub fn pkeys(&self) -> impl Iterator<Item = PKey> {
        (0..=u16::MAX).map_while(|index| number(&self.folder, &format!("pkeys/{index}")).map(PKey))
    }

    /// `None` on kernels that know only InfiniBand.
    pub fn link_layer(&self) -> Option<String> {
        text(&self.folder, "link_layer")
    }

    pub fn is_infiniband(&self) -> bool {
        self.link_layer().is_none_or(|layer| matches!(layer.as_str(), "InfiniBand" | "IB"))
    }

    fn describe(&self) -> AdapterPort {
        AdapterPort {
            number: self.number,
            state: self.state(),
            physical_state: self.physical_state(),
            rate: self.rate(),
            lid: self.lid(),
            lmc: self.lmc(),
            sm_lid: self.sm_lid(),
            capability_mask: self.capability_mask(),
            gid: self.gid(),
            link_layer: self.link_layer(),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.device, self.number)
    }
}

/// Of the counters that are ever read here. The kernel has no file for QP1Dropped.
pub fn counter_file(counter: Counter) -> Option<&'static str> {
    Some(match counter {
        Counter::SymbolError => "symbol_error",
        Counter::LinkErrorRecovery => "link_error_recovery",
        Counter::LinkDowned => "link_downed",
        Counter::ReceiveErrors => "port_rcv_errors",
        Counter::ReceiveRemotePhysicalErrors => "port_rcv_remote_physical_errors",
        Counter::ReceiveSwitchRelayErrors => "port_rcv_switch_relay_errors",
        Counter::TransmitDiscards => "port_xmit_discards",
        Counter::TransmitConstraintErrors => "port_xmit_constraint_errors",
        Counter::ReceiveConstraintErrors => "port_rcv_constraint_errors",
        Counter::LocalLinkIntegrityErrors => "local_link_integrity_errors",
        Counter::ExcessiveBufferOverrunErrors => "excessive_buffer_overrun_errors",
        Counter::Vl15Dropped => "VL15_dropped",
        Counter::TransmitPackets => "port_xmit_packets",
        _ => return None,
    })
}

/// A PCI device's `current` or `max` link. A speed is `16.0 GT/s PCIe`, `16 GT/s` or `Unknown`.
fn pcie_rate(folder: &Path, which: &str) -> Option<PcieRate> {
    const GIGATRANSFERS: [f64; 6] = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0];
    let speed: f64 =
        text(folder, &format!("{which}_link_speed"))?.split(' ').next()?.parse().ok()?;
    let (generation, _) = (1..).zip(GIGATRANSFERS).find(|&(_, known)| known == speed)?;
    let lanes = number(folder, &format!("{which}_link_width"))?;
    (1..=32).contains(&lanes).then_some(PcieRate { generation, lanes })
}

fn entries(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// A file's first line, unless that is empty.
fn text(folder: &Path, name: &str) -> Option<String> {
    let file = open(&folder.join(name), OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty()).ok()?;
    let mut buffer = [0; 256];
    let length = nix::unistd::read(&file, &mut buffer).ok()?;
    let content = String::from_utf8_lossy(buffer.get(..length)?);
    content.lines().next().filter(|line| !line.is_empty()).map(str::to_owned)
}

/// The number that starts a file such as `0x14` or `4: ACTIVE`.
fn number<T: TryFrom<u64>>(folder: &Path, name: &str) -> Option<T> {
    let text = text(folder, name)?;
    let digits = text.split(':').next()?.trim();
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    value.ok()?.try_into().ok()
}

fn guid(folder: &Path, name: &str) -> Option<Guid> {
    u64::from_str_radix(&text(folder, name)?.trim().replace(':', ""), 16).ok().map(Guid)
}

#[cfg(test)]
pub mod testing {
    use std::fs;

    use super::Sysfs;

    /// A sysfs tree in a temporary folder.
    pub struct Tree {
        folder: tempfile::TempDir,
        ports: u64,
    }

    impl Tree {
        pub fn empty() -> Self {
            Self { folder: tempfile::tempdir().unwrap(), ports: 0 }
        }

        pub fn sysfs(&self) -> Sysfs {
            Sysfs(self.folder.path().into())
        }

        /// Adds an active InfiniBand port with the next umad number and a GUID of its own, and
        /// then overwrites the given files of the port.
        pub fn port(mut self, device: &str, number: u8, changes: &[(&str, &str)]) -> Self {
            let umad = format!("infiniband_mad/umad{}", self.ports);
            self.ports += 1;
            self.write("infiniband_mad/abi_version", "5");
            self.write(&format!("{umad}/ibdev"), device);
            self.write(&format!("{umad}/port"), &number.to_string());
            let node_type = if number == 0 { "2: switch" } else { "1: CA" };
            for (name, text) in [
                ("node_type", node_type),
                ("hca_type", "MT4123"),
                ("fw_ver", "20.31.1014"),
                ("hw_rev", "0x0"),
                ("node_guid", "0002:c903:0000:1000"),
                ("sys_image_guid", "0002:c903:0000:1003"),
            ] {
                self.write(&format!("infiniband/{device}/{name}"), text);
            }
            let gid = format!("fe80:0000:0000:0000:0002:c903:0000:{:04x}", self.ports);
            let usual = [
                ("state", "4: ACTIVE"),
                ("phys_state", "5: LinkUp"),
                ("lid", "0x14"),
                ("lid_mask_count", "0"),
                ("sm_lid", "0x1"),
                ("sm_sl", "0"),
                ("cap_mask", "0xa651e848"),
                ("gids/0", &gid),
                ("rate", "200 Gb/sec (4X HDR)"),
                ("link_layer", "InfiniBand"),
            ];
            for (name, text) in usual.iter().chain(changes) {
                self.write(&format!("infiniband/{device}/ports/{number}/{name}"), text);
            }
            self
        }

        pub fn path(&self, name: &str) -> std::path::PathBuf {
            self.folder.path().join(name)
        }

        pub fn write(&self, name: &str, text: &str) {
            let path = self.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }

        pub fn remove(&self, name: &str) {
            let path = self.path(name);
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::testing::Tree;
    use super::*;

    #[test]
    fn values_are_read_in_the_kernels_notation() {
        let tree = Tree::empty().port("mlx5_0", 1, &[]);
        let device = &tree.sysfs().devices()[0];
        let port = &device.ports()[0];
        assert_eq!(device.describe().node_guid, Some(Guid(0x0002_c903_0000_1000)));
        assert_eq!((port.lid(), port.state()), (Some(Lid(20)), Some(PortState::Active)));
        assert_eq!(port.gid().unwrap().to_string(), "fe80::2:c903:0:1");
    }

    #[test]
    fn a_missing_empty_or_garbled_file_is_unknown() {
        let tree = Tree::empty().port("mlx5_0", 1, &[("lid", "0x10000"), ("state", "x")]);
        tree.write("infiniband/mlx5_0/fw_ver", "");
        tree.remove("infiniband/mlx5_0/hca_type");
        let device = &tree.sysfs().devices()[0];
        let port = &device.ports()[0];
        assert_eq!((device.describe().firmware_version, device.describe().model), (None, None));
        assert_eq!((port.lid(), port.state()), (None, None));
    }

    #[test]
    fn ports_are_in_numerical_order() {
        let tree = Tree::empty().port("a", 10, &[]).port("a", 2, &[]);
        let ports = tree.sysfs().devices()[0].ports();
        assert_eq!(ports.iter().map(|port| port.number.0).collect::<Vec<_>>(), [2, 10]);
    }
}
