//! The folder that ibdiagnet writes. Each run replaces only the files that it makes, so a folder may
//! hold some from earlier runs.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::fabric::{load_fabric, load_routes};
use super::file::{read_start, read_text};
use super::{FileError, Warn, import, limits};
use crate::model::{Facts, Snapshot};
use crate::wire::smp::PortState;

/// The files that describe a fabric, by how much they say.
const TOPOLOGIES: [&str; 4] = ["db_csv", "ibnetdiscover", "net_dump", "lst"];
const USUAL_STEM: &str = "ibdiagnet2";

pub fn load(folder: &Path, warn: Warn<'_>) -> Result<Snapshot, FileError> {
    let best = best_of_last_run(folder, warn)?;
    let mut snapshot = load_fabric(&best, warn)?;

    // The fabric is whole without these.
    let leave_out = |mut fault: FileError| {
        fault.error.message.insert_str(0, "left out: ");
        warn(fault);
    };
    if !snapshot.facts.contains(Facts::DOWN_STATES) {
        add_net_dump(folder, &best, &mut snapshot, warn).unwrap_or_else(leave_out);
    }
    add_cables(folder, &mut snapshot, warn).unwrap_or_else(leave_out);
    if let Some(path) = find(folder, "fdbs")? {
        let start = read_start(&path)?;
        // A run that did not read the tables may leave only a heading.
        let has_tables = super::numbered_lines(&start).next().is_some();
        if has_tables && is_of_same_run(&path, &start, &snapshot, warn) {
            load_routes(&path, &mut snapshot, warn)?;
        }
    }
    Ok(snapshot)
}

/// Whether a file of this name may be read, if it is in the folder.
pub fn may_read(file: &Path) -> bool {
    TOPOLOGIES.iter().chain(&["fdbs", "cables"]).any(|extension| has_extension(file, extension))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    !name.starts_with('.') && name.trim_end_matches(".gz").ends_with(&format!(".{extension}"))
}

fn best_of_last_run(folder: &Path, warn: Warn<'_>) -> Result<PathBuf, FileError> {
    let mut files = TOPOLOGIES.iter().filter_map(|extension| find(folder, extension).transpose());
    let mut best = files.next().ok_or_else(|| {
        let kinds = TOPOLOGIES.join(" or .");
        FileError::new(folder, format_args!("a folder, but not ibdiagnet's: it has no .{kinds}"))
    })??;
    let time = |path: &Path| import::time_of_run(&read_start(path).ok()?);
    let Some(mut run) = time(&best) else { return Ok(best) };
    for other in files.flatten() {
        if let Some(later) = time(&other).filter(|&it| it > run) {
            warn(of_another_run(&best, run, later));
            (best, run) = (other, later);
        }
    }
    Ok(best)
}

/// The file with this extension, gzipped or not.
fn find(folder: &Path, extension: &str) -> Result<Option<PathBuf>, FileError> {
    let unreadable = |error| FileError::new(folder, error);
    let usual = folder.join(USUAL_STEM).with_extension(extension);
    if usual.is_file() {
        return Ok(Some(usual));
    }
    let mut found = None::<PathBuf>;
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        if has_extension(&path, extension) && path.is_file() && found.replace(path).is_some() {
            let complaint = format!("it has several .{extension} files; name the one to read");
            return Err(FileError::new(folder, complaint));
        }
    }
    Ok(found)
}

/// The time of a file's run and that of the fabric's, if they are known to differ.
fn differing_runs(start: &str, snapshot: &Snapshot) -> Option<(Timestamp, Timestamp)> {
    import::time_of_run(start).zip(snapshot.taken).filter(|(own, run)| own != run)
}

fn is_of_same_run(path: &Path, start: &str, snapshot: &Snapshot, warn: Warn<'_>) -> bool {
    let Some((own, run)) = differing_runs(start, snapshot) else { return true };
    warn(of_another_run(path, own, run));
    false
}

fn of_another_run(path: &Path, own: Timestamp, run: Timestamp) -> FileError {
    let warning = format!("left out: it is from the run of {own:.0}, and the fabric of {run:.0}");
    FileError::new(path, warning)
}

/// Only the net_dump tells a port that is disabled from one that has no cable.
fn add_net_dump(
    folder: &Path,
    read: &Path,
    snapshot: &mut Snapshot,
    warn: Warn<'_>,
) -> Result<(), FileError> {
    if let Some(path) = find(folder, "net_dump")?.filter(|path| path != read)
        && is_of_same_run(&path, &read_start(&path)?, snapshot, warn)
    {
        take_down_states(&load_fabric(&path, warn)?, snapshot);
    }
    Ok(())
}

/// Few runs ask for the modules, and most cables stay for years, so an earlier run's are used too.
fn add_cables(folder: &Path, snapshot: &mut Snapshot, warn: Warn<'_>) -> Result<(), FileError> {
    let Some(path) = find(folder, "cables")? else { return Ok(()) };
    let text = read_text(&path, limits::FABRIC_BYTES)?;
    let times = differing_runs(&read_start(&path)?, snapshot);
    let warnings = import::modules(&text, times.is_some(), snapshot);
    let warnings = warnings.map_err(|error| error.in_file(&path))?;
    if let Some((own, run)) = times {
        let warning =
            format!("its modules and readings are of {own:.0}, and the fabric of {run:.0}");
        warn(FileError::new(&path, warning));
    }
    warnings.into_iter().for_each(|warning| warn(warning.in_file(&path)));
    Ok(())
}

fn take_down_states(dump: &Snapshot, snapshot: &mut Snapshot) {
    for (id, port) in dump.topology.ports() {
        let Some(told) = port.info.filter(|info| info.state() == PortState::Down) else { continue };
        let Some(own) = snapshot.topology.by_key(dump.topology.key(id)) else { continue };
        let node = &mut snapshot.topology[own.node];
        if node.port_info(own.number).is_some_and(|info| info.state() == PortState::Down)
            && let Some(info) = node.port_entry(own.number).and_then(|port| port.info.as_mut())
        {
            info.set_physical_state(told.physical_state());
        }
    }
    snapshot.facts |= dump.facts & Facts::DOWN_STATES;
}
