//! The names that `-s` is given.

use crate::cli::Output;
use crate::model::Counter;
use crate::wire::Layout;
use crate::wire::perf::{PortRcvErrorDetails, PortXmitDiscardDetails};

/// What early releases of infiniband-diags called the counters. Scripts still have these.
const FORMER_NAMES: [(&str, Counter); 16] = [
    ("SymbolErrors", Counter::SymbolError),
    ("LinkRecovers", Counter::LinkErrorRecovery),
    ("LinkDowned", Counter::LinkDowned),
    ("RcvErrors", Counter::ReceiveErrors),
    ("RcvRemotePhysErrors", Counter::ReceiveRemotePhysicalErrors),
    ("RcvSwRelayErrors", Counter::ReceiveSwitchRelayErrors),
    ("XmtDiscards", Counter::TransmitDiscards),
    ("XmtConstraintErrors", Counter::TransmitConstraintErrors),
    ("RcvConstraintErrors", Counter::ReceiveConstraintErrors),
    ("LinkIntegrityErrors", Counter::LocalLinkIntegrityErrors),
    ("ExcBufOverrunErrors", Counter::ExcessiveBufferOverrunErrors),
    ("XmtWait", Counter::TransmitWait),
    ("XmtData", Counter::TransmitDataWords),
    ("RcvData", Counter::ReceiveDataWords),
    ("XmtPkts", Counter::TransmitPackets),
    ("RcvPkts", Counter::ReceivePackets),
];

/// The counters to suppress. As in the legacy tool any other name has no effect, but one that is
/// not current is warned of.
pub fn counters<'a>(names: impl Iterator<Item = &'a str>, output: &Output) -> Vec<Counter> {
    let mut counters = Vec::new();
    for name in names.map(str::trim).filter(|name| !name.is_empty() && !is_detail(name)) {
        if let Some((former, counter)) =
            FORMER_NAMES.iter().find(|(former, _)| former.eq_ignore_ascii_case(name))
        {
            let current = counter.label();
            output.warn(format_args!("-s ignores {former}, which is now called {current}"));
            continue;
        }
        match name.parse::<Counter>() {
            Ok(counter) => counters.push(counter),
            Err(unknown) => output.warn(format_args!("-s ignores a name: {unknown}")),
        }
    }
    // The legacy tool knows only these here, and none of the others is ever checked.
    counters.retain(|&it| it.basic_field().is_some() && it != Counter::Qp1Dropped);
    counters
}

/// Details are shown with the counter that they break down, and only suppressed with it.
fn is_detail(name: &str) -> bool {
    let mut fields = PortRcvErrorDetails::FIELDS.iter().chain(PortXmitDiscardDetails::FIELDS);
    fields.any(|field| field.label.eq_ignore_ascii_case(name))
}
