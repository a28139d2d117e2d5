//! A request in the compact form in which it waits for its turn.

use super::{
    Address, Attribute, AttributeId, Class, FieldValue, Key, Lid, Mad, Method, Oui, Packet, Peer,
    Route,
};

#[derive(Clone, Debug)]
pub struct Request {
    pub to: Address,
    /// [`Class::SMP`] stands for both kinds of SMP: the route decides.
    pub class: Class,
    pub method: Method,
    pub attribute: AttributeId,
    pub modifier: u32,
    /// The M_Key, SM_Key, VS_Key or CC_Key. Without one, the fabric chooses.
    pub key: Option<Key>,
    /// The bytes after the common header, as far as any is set. All others are sent as zero.
    body: Vec<u8>,
}

impl Request {
    pub fn new(
        to: impl Into<Address>,
        class: Class,
        method: Method,
        attribute: AttributeId,
        modifier: u32,
    ) -> Self {
        Self { to: to.into(), class, method, attribute, modifier, key: None, body: Vec::new() }
    }

    pub fn get<A: Attribute>(to: impl Into<Address>, modifier: u32) -> Self {
        Self::new(to, A::CLASS, Method::GET, A::ID, modifier)
    }

    /// A request that carries an attribute: a Set, or a Get that selects by some of its fields.
    pub fn carrying<A: Attribute>(
        to: impl Into<Address>,
        method: Method,
        modifier: u32,
        attribute: &A,
    ) -> Self {
        Self::new(to, A::CLASS, method, A::ID, modifier).with_bytes(A::OFFSET, attribute.bytes())
    }

    pub fn with_payload(self, payload: &[u8]) -> Self {
        let offset = self.class.payload_offset();
        self.with_bytes(offset, payload)
    }

    pub fn with_key(self, key: Key) -> Self {
        Self { key: Some(key), ..self }
    }

    pub fn with_component_mask(self, mask: u64) -> Self {
        self.with_bytes(48, &mask.to_be_bytes())
    }

    pub fn with_oui(self, oui: Oui) -> Self {
        self.with_bytes(37, &oui.0.to_be_bytes()[1..])
    }

    fn with_bytes(mut self, offset: usize, bytes: &[u8]) -> Self {
        let start = offset - Mad::HEADER_SIZE;
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.body.resize(self.body.len().max(start + used), 0);
        bytes[..used].to_vec().write(&mut self.body, start * 8, bytes.len() * 8);
        self
    }

    /// The packet, with a transaction ID of zero.
    pub fn encode(&self, pkey_index: u16) -> Packet {
        let route = self.to.route;
        let lid = route.lid().unwrap_or(Lid::PERMISSIVE);
        let path = if self.class.is_smp() { route.path() } else { None };
        let class = if path.is_some() { Class::SMP_DIRECTED } else { self.class };

        let mut mad = Mad::new(class, self.method, self.attribute, self.modifier);
        mad.write_at(Mad::HEADER_SIZE, &self.body);
        if let Some(key) = self.key {
            mad.set_key(key);
        }
        if let Some(path) = path {
            mad.set_path(path);
            mad.set_directed_destination(Lid::PERMISSIVE);
            mad.set_directed_source(match route {
                Route::Mixed { source, .. } => source,
                _ => Lid::PERMISSIVE,
            });
        }
        let peer =
            if class.is_smp() { Peer::smi(lid) } else { Peer::gsi(lid, self.to.sl, pkey_index) };
        Packet { peer, mad }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::smp::PortInfo;

    #[test]
    fn a_get_holds_its_route_its_key_and_otherwise_zeros() {
        let route = Route::Mixed { via: Lid(20), source: Lid(1), path: "0,9".parse().unwrap() };
        let packet = Request::get::<PortInfo>(route, 3).with_key(Key(0xab)).encode(5);
        let mut expected = [0; 256];
        expected[..8].copy_from_slice(&[1, 0x81, 1, 1, 0, 0, 0, 1]);
        (expected[17], expected[23], expected[31], expected[129]) = (0x15, 3, 0xab, 9);
        expected[32..36].copy_from_slice(&[0, 1, 0xff, 0xff]);
        assert_eq!(packet.mad.bytes(), expected);
        assert_eq!(packet.peer, Peer::smi(Lid(20)));
    }
}
