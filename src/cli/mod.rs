//! What every command shares: options, configuration, output and exit statuses.

mod common;
mod completion;
mod context;
mod device;
mod dispatch;
mod failure;
mod forwarding;
mod grammar;
mod help;
mod lookup;
#[cfg(test)]
pub mod manual;
mod numbers;
mod offline;
mod output;
mod prompt;
mod serve;
mod sweep;
mod target;
#[cfg(test)]
pub mod testing;
mod ticker;
mod tool;

pub use common::{AddressKind, Common, key_or_ask};
pub use completion::complete;
pub use context::{Context, Needs, Source};
pub use device::LocalDevice;
pub use dispatch::{Environment, run};
#[cfg(test)]
pub use dispatch::{Surroundings, Terminals};
pub use failure::{Failure, Outcome, ResultExt, Status};
pub use forwarding::{TableOptions, read_table};
pub use grammar::NEW_OPTIONS;
pub use output::Text;
pub use prompt::ask_key;
pub use serve::{Service, ServiceOptions, tell_manager};
pub use target::Target;
pub use ticker::Ticker;
pub use tool::{Example, Extra, Purpose, Style, Tool};
