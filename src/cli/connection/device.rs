//! This host's own devices: opening one, describing them, and recording what passes through.

use std::path::Path;

use super::{Connection, Needs};
use crate::cli::{Common, Failure, Source};
use crate::collect;
use crate::model::{Adapter, Nameplate};
use crate::sys::sysfs::Device;
use crate::transport::pcap::{Capture, Recorder};
use crate::transport::umad::{self, Selection, Umad};
use crate::transport::{LocalPort, Transport};

pub(super) fn open(connection: &Connection, needs: Needs) -> Result<Box<dyn Transport>, Failure> {
    let (device, port) = match connection.held_port.get() {
        Some(held) => (Some(held.device.clone()), Some(held.number)),
        None => (connection.args.common.device.clone(), connection.args.common.port),
    };
    let selection = Selection { device, port, needs_smi: needs == Needs::Smps };
    Ok(Box::new(Umad::open(connection.sysfs.clone(), &selection)?))
}

/// An adapter that is described only on demand, since each value may cost a firmware command.
#[derive(Clone)]
pub enum LocalDevice {
    Real(Device),
    Offline(Adapter),
}

impl LocalDevice {
    pub fn named<'a>(devices: &'a [Self], name: &str) -> Result<&'a Self, Failure> {
        let found = devices.iter().find(|device| device.name() == name);
        found.ok_or_else(|| umad::no_such_device(name, devices.iter().map(Self::name)).into())
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Real(device) => &device.name,
            Self::Offline(adapter) => &adapter.name,
        }
    }

    /// False for an RDMA device of another family, such as iWARP.
    pub fn is_infiniband(&self) -> bool {
        !matches!(self, Self::Real(device) if device.node_type().is_none())
    }

    pub fn describe(&self) -> Adapter {
        match self {
            Self::Real(device) => device.describe(),
            Self::Offline(adapter) => adapter.clone(),
        }
    }
}

impl Connection {
    /// In the order of their names. The demo and a saved fabric have one: where they are seen from.
    pub fn local_devices(&self) -> Result<Vec<LocalDevice>, Failure> {
        if self.args.common.source == Source::Device {
            return Ok(self.sysfs.devices().into_iter().map(LocalDevice::Real).collect());
        }
        let fabric = self.fabric(Needs::Smps)?;
        let adapter = fabric.block_on(collect::local_adapter(&fabric, fabric.local_port()?))?;
        let Nameplate { model, firmware_version, hardware_version } =
            self.nameplate.borrow().clone();
        let (model, hardware_version) =
            (model.or(adapter.model), hardware_version.or(adapter.hardware_version));
        let adapter = Adapter { model, firmware_version, hardware_version, ..adapter };
        Ok(vec![LocalDevice::Offline(adapter)])
    }

    /// Makes every later opening of the fabric use this port, and never fall over to another.
    pub fn hold_to(&self, port: &LocalPort) {
        self.held_port.get_or_init(|| port.clone());
    }

    /// Wraps a transport for `--pcap`, if that was given.
    pub(super) fn recorded(
        &self,
        transport: Box<dyn Transport>,
    ) -> Result<Box<dyn Transport>, Failure> {
        let Some(path) = self.args.path(Common::PCAP) else { return Ok(transport) };
        let capture = match self.capture.get() {
            Some(capture) => capture,
            None => {
                let created = self.create_capture(path)?;
                self.capture.get_or_init(|| created)
            }
        };
        Ok(Box::new(Recorder::new(transport, capture.clone())))
    }

    fn create_capture(&self, path: &Path) -> Result<Capture, Failure> {
        self.args.protect_inputs(&[], &[])?;
        Ok(Capture::create(path)?)
    }
}

#[cfg(test)]
mod tests;
