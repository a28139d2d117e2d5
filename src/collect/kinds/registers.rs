//! Whether a device has NVIDIA's registers, learnt without waiting for one that has none.

use crate::collect::Agent;
use crate::error::ErrorKind;
use crate::model::Unread;
use crate::wire::Attribute;
use crate::wire::smp::VendorCapabilities;
use crate::wire::vendor::GeneralInfo;

/// If it has none, or will not say, the agent is noted as unread with the reason.
pub async fn are_offered(agent: &Agent<'_>) -> bool {
    let lacking = || Unread::new(ErrorKind::Unsupported, "the device has no registers to read");
    let why = match ask(agent).await {
        Ok(true) => return true,
        Ok(false) => lacking(),
        // An imported file has readings without what leads up to them.
        Err(why) if why.kind == ErrorKind::NotRecorded => return true,
        Err(why) if why.kind == ErrorKind::Refused => lacking(),
        Err(why) => why,
    };
    agent.replace_unread(why);
    false
}

/// The SMP goes first: any device answers or refuses that, where many ignore the vendor's class.
async fn ask(agent: &Agent<'_>) -> Result<bool, Unread> {
    let info = &agent.node.info;
    let is_saved = agent.sweep.fabric.provenance().is_some();
    if !is_saved && (!info.has_vendor_class() || info.predates_registers()) {
        return Ok(false);
    }
    let capabilities = agent.get_once::<VendorCapabilities>(VendorCapabilities::MODIFIER);
    if !agent.may_answer::<VendorCapabilities>().await || !capabilities.await?.has_registers() {
        return Ok(false);
    }
    agent.address(GeneralInfo::CLASS).await?;
    if !agent.may_answer::<GeneralInfo>().await {
        let why = "devices of its model have registers, and ignore the requests for them";
        return Err(Unread::new(ErrorKind::Timeout, why));
    }
    Ok(agent.get_once::<GeneralInfo>(0).await?.has_registers())
}
