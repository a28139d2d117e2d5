//! The ways to a node.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Lid, PortNumber, Sl};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("a directed route has at most {} hops", DirectedPath::MAX_HOPS)]
    TooLong,
    #[error("a directed route is a list of ports, such as 0,1,9")]
    Empty,
    #[error("{0:?} is not a port number from 0 to 255")]
    NotAPort(String),
}

/// The ports by which an SMP leaves each node on its way. It is written `0,1,9`, where the first
/// number is a placeholder for the start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DirectedPath {
    hops: u8,
    /// Zero past the last hop, so that equal paths compare equal.
    ports: [u8; 64],
}

impl DirectedPath {
    pub const MAX_HOPS: usize = 63;
    /// The path to the local node.
    pub const LOCAL: Self = Self { hops: 0, ports: [0; 64] };

    /// From the placeholder and the hops.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PathError> {
        let hops = bytes.len().checked_sub(1).ok_or(PathError::Empty)?;
        let mut path = Self { hops: hops as u8, ..Self::LOCAL };
        path.ports.get_mut(..bytes.len()).ok_or(PathError::TooLong)?.copy_from_slice(bytes);
        Ok(path)
    }

    /// The placeholder and the hops.
    pub fn bytes(&self) -> &[u8] {
        &self.ports[..=usize::from(self.hops)]
    }

    pub fn hops(&self) -> impl ExactSizeIterator<Item = PortNumber> + DoubleEndedIterator + '_ {
        self.bytes()[1..].iter().copied().map(PortNumber)
    }

    /// One hop further; `None` if that would be too many.
    pub fn then(mut self, port: PortNumber) -> Option<Self> {
        self.hops += 1;
        *self.ports.get_mut(usize::from(self.hops))? = port.0;
        Some(self)
    }

    /// One hop fewer; `None` for the local node.
    pub fn back(mut self) -> Option<Self> {
        self.ports[usize::from(self.hops)] = 0;
        self.hops = self.hops.checked_sub(1)?;
        Some(self)
    }
}

impl Default for DirectedPath {
    fn default() -> Self {
        Self::LOCAL
    }
}

impl Hash for DirectedPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.bytes());
    }
}

/// Ports are always decimal here, as in the legacy tools.
impl FromStr for DirectedPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let port =
            |word: &str| word.trim().parse().map_err(|_| PathError::NotAPort(word.to_owned()));
        let ports = text.trim().split_terminator(',').map(port).collect::<Result<Vec<u8>, _>>()?;
        Self::from_bytes(&ports)
    }
}

impl fmt::Display for DirectedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.ports[0])?;
        self.hops().try_for_each(|port| write!(f, ",{port}"))
    }
}

impl fmt::Debug for DirectedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for DirectedPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How a request finds its node. Only SMPs can take a directed or mixed route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Lid(Lid),
    Directed(DirectedPath),
    /// By LID as far as `via`, then directed. The reply returns to `source`, the local LID.
    Mixed {
        via: Lid,
        source: Lid,
        path: DirectedPath,
    },
}

impl Route {
    pub const LOCAL: Self = Self::Directed(DirectedPath::LOCAL);

    /// The LID that it is sent to, if any.
    pub fn lid(&self) -> Option<Lid> {
        match *self {
            Self::Lid(lid) | Self::Mixed { via: lid, .. } => Some(lid),
            Self::Directed(_) => None,
        }
    }

    /// Its directed part, if any.
    pub fn path(&self) -> Option<&DirectedPath> {
        match self {
            Self::Lid(_) => None,
            Self::Directed(path) | Self::Mixed { path, .. } => Some(path),
        }
    }

    /// The length of its directed part.
    pub fn hop_count(&self) -> usize {
        self.path().map_or(0, |path| path.hops().len())
    }

    /// The route that goes on out of `port`; `None` if it would be too long.
    pub fn then(self, port: PortNumber, local: Lid) -> Option<Self> {
        let path = self.path().copied().unwrap_or_default().then(port)?;
        Some(match self.lid() {
            Some(via) => Self::Mixed { via, source: local, path },
            None => Self::Directed(path),
        })
    }
}

/// As the legacy tools print it.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // The local port before it has a LID, which still answers its own host's GMPs.
            Self::Lid(Lid(0)) => f.write_str("DR path slid 0; dlid 0; 0"),
            Self::Lid(lid) => write!(f, "Lid {lid}"),
            Self::Directed(path) => write!(f, "DR path slid 65535; dlid 65535; {path}"),
            Self::Mixed { via, path, .. } if path.hops == 0 => write!(f, "Lid {via}"),
            Self::Mixed { via, source, path } => {
                write!(f, "Lid {via} DR path slid {source}; dlid 65535; {path}")
            }
        }
    }
}

/// `{"lid": …, "directed_route": …}`, with `null` for the part that it lacks.
impl Serialize for Route {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("lid", &self.lid())?;
        map.serialize_entry("directed_route", &self.path())?;
        map.end()
    }
}

/// A route, and the service level that GMPs take along it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub route: Route,
    pub sl: Sl,
}

impl From<Route> for Address {
    fn from(route: Route) -> Self {
        Self { route, sl: Sl(0) }
    }
}

impl From<Lid> for Address {
    fn from(lid: Lid) -> Self {
        Route::Lid(lid).into()
    }
}

impl From<DirectedPath> for Address {
    fn from(path: DirectedPath) -> Self {
        Route::Directed(path).into()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.fmt(f)
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.route.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_at_most_63_hops() {
        let longest: DirectedPath = format!("0{}", ",1".repeat(63)).parse().unwrap();
        assert_eq!(longest.hops().len(), 63);
        assert_eq!(longest.then(PortNumber(1)), None);
        for hops in [64, 256, 300] {
            assert_eq!(
                format!("0{}", ",1".repeat(hops)).parse::<DirectedPath>(),
                Err(PathError::TooLong)
            );
        }
    }

    #[test]
    fn a_hop_is_a_decimal_port() {
        assert_eq!("0, 010,200,".parse::<DirectedPath>().unwrap().to_string(), "0,10,200");
        for text in ["", "0,,1", "0,256", "0,1x", "0,-1", "0,0x10"] {
            assert!(text.parse::<DirectedPath>().is_err(), "{text}");
        }
    }

    #[test]
    fn going_back_undoes_a_hop() {
        let path = DirectedPath::LOCAL.then(PortNumber(7)).unwrap();
        assert_eq!(path.back(), Some(DirectedPath::LOCAL));
        assert_eq!(DirectedPath::LOCAL.back(), None);
    }
}
