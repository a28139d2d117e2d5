//! Mellanox's attributes that tell what else a device answers, and whether a switch routes adaptively.

attribute! {
    /// Which of the vendor's other SMPs a device answers. The modifier is [`Self::MODIFIER`].
    pub struct VendorCapabilities[16] = SMP, 0xff17 {
        has_registers: bool = 21, 1;
        adaptive_routing_revision1: bool = 29, 1;
        adaptive_routing: bool = 30, 1;
    }
}

impl VendorCapabilities {
    /// Lower ones give the device's hardware, firmware and software instead.
    pub const MODIFIER: u32 = 4;

    /// Whether it answers [`AdaptiveRoutingInfo`].
    pub fn has_adaptive_routing(&self) -> bool {
        self.adaptive_routing() || self.adaptive_routing_revision1()
    }
}

attribute! {
    pub struct AdaptiveRoutingInfo[4] = SMP, 0xff20 {
        is_enabled: bool = 31, 1;
    }
}
