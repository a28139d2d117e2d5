//! The local adapters, as `/sys/class` describes them.
//!
//! Each value is read when it is asked for, because most cost the driver a firmware command. Any
//! file may be missing, empty or unreadable, so each value is optional.

use std::fmt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use crate::model::{Adapter, AdapterPort, NominalRate};
use crate::wire::smp::{NodeType, PhysicalState, PortState};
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

    /// Reads everything.
    pub fn describe(&self) -> Adapter {
        Adapter {
            name: self.name.clone(),
            node_type: self.node_type(),
            model: text(&self.folder, "hca_type"),
            firmware_version: text(&self.folder, "fw_ver"),
            hardware_version: text(&self.folder, "hw_rev"),
            node_guid: guid(&self.folder, "node_guid"),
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

    /// The partition table, read only as far as it is needed.
    pub fn pkeys(&self) -> impl Iterator<Item = PKey> {
        (0..=u16::MAX).map_while(|index| number(&self.folder, &format!("pkeys/{index}")).map(PKey))
    }

    /// `None` on kernels that know only InfiniBand.
    pub fn link_layer(&self) -> Option<String> {
        text(&self.folder, "link_layer")
    }

    fn describe(&self) -> AdapterPort {
        AdapterPort {
            number: self.number,
            state: self.state(),
            physical_state: self.physical_state(),
            rate: text(&self.folder, "rate").map(NominalRate),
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

        pub fn write(&self, name: &str, text: &str) {
            let path = self.folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }

        pub fn remove(&self, name: &str) {
            let path = self.folder.path().join(name);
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
