//! What Mellanox's and NVIDIA's chips are called.

use crate::wire::smp::NodeInfo;

impl NodeInfo {
    pub fn chip(&self) -> Option<&'static str> {
        let name = match self.device_id() {
            0x6732 | 0x673c | 0x6746 => "ConnectX",
            0x1003 => "ConnectX-3",
            0x1007 => "ConnectX-3 Pro",
            0x1011 => "Connect-IB",
            0x1013 => "ConnectX-4",
            0x1017 => "ConnectX-5",
            0x1019 => "ConnectX-5 Ex",
            0x101b => "ConnectX-6",
            0x1021 => "ConnectX-7",
            0x1023 => "ConnectX-8",
            0xbd36 => "InfiniScale IV",
            0xc738 => "SwitchX",
            0xcb20 => "Switch-IB",
            0xcf08 => "Switch-IB 2",
            0xd2f0 => "Quantum",
            0xd2f2 => "Quantum-2",
            0xd2f4 => "Quantum-3",
            _ => return None,
        };
        self.has_vendor_class().then_some(name)
    }
}
