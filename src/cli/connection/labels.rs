//! Turning a port's label into its number. It takes one question to that node, and no discovery.

use std::fmt::Display;

use super::Connection;
use crate::cli::{Failure, PortName, ResultExt};
use crate::fabric::Fabric;
use crate::model::{Certainty, FrontPanel};
use crate::wire::smp::NodeInfo;
use crate::wire::{Address, PortNumber};

impl Connection {
    /// Of the node at an address. Nothing is sent unless there is a label among them.
    pub async fn port_numbers(
        &self,
        fabric: &Fabric,
        address: Address,
        ports: &[PortName],
    ) -> Result<Vec<PortNumber>, Failure> {
        const UNASKED: &str = "cannot tell which port has that label";
        if let Some(numbers) = ports.iter().map(PortName::number).collect() {
            return Ok(numbers);
        }
        let info: NodeInfo = fabric.get(address, 0).await.context(UNASKED)?;
        let mut description = None;
        if FrontPanel::needs_description(&info) {
            description = Some(fabric.get(address, 0).await.context(UNASKED)?);
        }
        let recorded = fabric.recorded_labels();
        let panel = FrontPanel::new(&info, description.as_ref(), &recorded);
        let node = format!("the node at {address}");
        ports.iter().map(|port| self.port_on(&panel, &node, port)).collect()
    }

    pub async fn port_number(
        &self,
        fabric: &Fabric,
        address: Address,
        port: &PortName,
    ) -> Result<PortNumber, Failure> {
        Ok(self.port_numbers(fabric, address, std::slice::from_ref(port)).await?[0])
    }

    /// Of a node that is known already. An inferred label is good enough to read by, but not to
    /// change a port by.
    pub fn port_on(
        &self,
        panel: &FrontPanel,
        node: impl Display,
        port: &PortName,
    ) -> Result<PortNumber, Failure> {
        let label = match port {
            PortName::Number(number) => return Ok(*number),
            PortName::Label(label) => label,
        };
        let Some((number, certainty)) = panel.port(label) else {
            let failure = Failure::invalid(format_args!("{node} {}", panel.lacks(label)));
            return Err(failure.advice("a bare number is the port's own number"));
        };
        if certainty == Certainty::Inferred {
            let doubt = format!(
                "{label} of {node} is probably port {number}, but that is only inferred from its model"
            );
            if self.will_change.get() {
                let failure = Failure::invalid(format_args!("nothing was changed: {doubt}"));
                return Err(failure.advice("see what is cabled to that port, then give its number"));
            }
            self.output.note(doubt);
        }
        Ok(number)
    }
}
