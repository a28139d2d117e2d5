//! install: the links that make the legacy names run ibdiag.

use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::Args;
use serde::Serialize;

use crate::cli::{Common, Context, Example, Failure, Outcome, Purpose, ResultExt, Status, Tool};
use crate::sys::signals::uninterrupted;
use crate::text::sanitize;

pub static TOOL: Tool = Tool {
    name: "install",
    purpose: Purpose::Setup,
    summary: "Link the names of infiniband-diags' commands to ibdiag",
    description: "\
Makes a symbolic link to this program for each command of infiniband-diags, so that scripts and \
habits work unchanged. Choose a folder that comes before /usr/sbin on the PATH. It is made if need \
be. Running it again changes nothing, except that links to an ibdiag elsewhere come to point at \
this one.

Anything else that has one of the names is left alone, unless --force is given. The other links \
are still made, and the status is then 1.",
    examples: &[
        Example("/usr/local/sbin", "Switch over to ibdiag."),
        Example("--uninstall /usr/local/sbin", "Switch back."),
    ],
    options: Options::augment_args,
    without: &[Common::FABRIC_OPTIONS],
    extras: &[],
    run,
    ..Tool::NATIVE
};

#[derive(Args)]
struct Options {
    /// Replace files that are not links to ibdiag
    #[arg(long, conflicts_with = "uninstall")]
    force: bool,
    /// Remove the links to ibdiag, and nothing else
    #[arg(long)]
    uninstall: bool,
    /// Where the links go
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

const SOME_LEFT_ALONE: Status = Status(1);

/// What has a name now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occupant {
    Nothing,
    LinkToUs,
    /// A link to a copy of ibdiag that has been moved or superseded.
    OldLink,
    Foreign,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Created,
    Replaced,
    Unchanged,
    Removed,
    /// It is not ours.
    LeftAlone,
}

impl Action {
    const WORDS: [(Self, &str); 5] = [
        (Self::Created, "created"),
        (Self::Replaced, "replaced"),
        (Self::Unchanged, "already there"),
        (Self::Removed, "removed"),
        (Self::LeftAlone, "not ours and left alone"),
    ];
}

fn occupant(link: &Path, program: &Path) -> io::Result<Occupant> {
    let is_ibdiag = |target: &Path| target.file_name().is_some_and(|name| name == "ibdiag");
    match fs::symlink_metadata(link) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Occupant::Nothing),
        Err(error) => Err(error),
        Ok(found) if !found.is_symlink() => Ok(Occupant::Foreign),
        Ok(_) if fs::canonicalize(link).is_ok_and(|end| end == program) => Ok(Occupant::LinkToUs),
        Ok(_) if is_ibdiag(&fs::read_link(link)?) => Ok(Occupant::OldLink),
        Ok(_) => Ok(Occupant::Foreign),
    }
}

impl Options {
    fn action(&self, occupant: Occupant) -> Option<Action> {
        Some(match occupant {
            Occupant::Foreign if !self.force => Action::LeftAlone,
            Occupant::Nothing if self.uninstall => return None,
            _ if self.uninstall => Action::Removed,
            Occupant::Nothing => Action::Created,
            Occupant::LinkToUs => Action::Unchanged,
            Occupant::OldLink | Occupant::Foreign => Action::Replaced,
        })
    }

    fn perform(&self, action: Action, link: &Path, program: &Path) -> io::Result<()> {
        match action {
            Action::Created => symlink(program, link),
            // By renaming, so that the command is never missing.
            Action::Replaced => uninterrupted(|| {
                tempfile::Builder::new()
                    .make_in(&self.folder, |draft| symlink(program, draft))
                    .map_err(|error| io::Error::from(error.kind()))?
                    .persist(link)
                    .map_err(|failure| failure.error)
            }),
            Action::Removed => fs::remove_file(link),
            Action::Unchanged | Action::LeftAlone => Ok(()),
        }
    }
}

#[derive(Serialize)]
struct Link {
    name: &'static str,
    action: Action,
}

fn run(Context { args, output, tools, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let program =
        env::current_exe().and_then(fs::canonicalize).context("cannot find this program")?;
    let folder = &options.folder;
    let in_folder = |error| failed_at(folder, error);
    let mut links = Vec::new();
    for name in Tool::legacy_names(tools) {
        let occupant = occupant(&folder.join(name), &program).map_err(in_folder)?;
        links.extend(options.action(occupant).map(|action| Link { name, action }));
    }
    let is_applied = !args.is_dry_run();
    if is_applied {
        if !options.uninstall {
            fs::create_dir_all(folder).map_err(in_folder)?;
        }
        for link in &links {
            let path = folder.join(link.name);
            options.perform(link.action, &path, &program).map_err(|it| failed_at(&path, it))?;
        }
    }

    let folder = folder.to_string_lossy();
    let preface = if is_applied { "" } else { "Dry run, nothing changed. " };
    output.text(|out| {
        writeln!(out, "{preface}Commands in {}: {}", sanitize(&folder), summary(&links))
    })?;
    output.member("folder", &folder)?;
    output.member("program", program.to_string_lossy())?;
    output.member("is_applied", is_applied)?;
    output.member("links", &links)?;

    links.retain(|link| link.action == Action::LeftAlone);
    if links.is_empty() || options.uninstall {
        return Ok(Status::SUCCESS);
    }
    let names = Vec::from_iter(links.iter().map(|link| link.name)).join(" ");
    output.warn(format!("these are not links to ibdiag, and only --force replaces them: {names}"));
    Ok(SOME_LEFT_ALONE)
}

fn failed_at(path: &Path, error: io::Error) -> Failure {
    let needs_root = error.kind() == io::ErrorKind::PermissionDenied;
    let failure = Failure::from(error).context(path.display());
    if needs_root { failure.advice("run this as root, or choose another folder") } else { failure }
}

fn summary(links: &[Link]) -> String {
    let mut counts = Vec::new();
    for (action, words) in Action::WORDS {
        match links.iter().filter(|link| link.action == action).count() {
            0 => {}
            count => counts.push(format!("{count} {words}")),
        }
    }
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::tempdir;

    use super::*;
    use crate::cli::testing::{Run, run};

    fn install(folder: &Path, options: &str) -> Run {
        run(&format!("install {options} '{}'", folder.display()))
    }

    fn is_ours(link: &Path) -> bool {
        fs::read_link(link)
            .is_ok_and(|target| target == env::current_exe().unwrap().canonicalize().unwrap())
    }

    #[test]
    fn it_can_be_run_twice_and_undone() {
        let scratch = tempdir().unwrap();
        let folder = scratch.path().join("new folder/sbin");
        assert!(install(&folder, "--dry-run").stdout.starts_with("Dry run") && !folder.exists());
        assert!(install(&folder, "").stdout.ends_with(" created\n"));
        assert!(
            ["smpquery", "dump_lfts.sh", "ibidsverify.pl"]
                .iter()
                .all(|name| is_ours(&folder.join(name)))
        );
        assert!(!folder.join("install").exists());

        let again = install(&folder, "--json").json();
        assert_eq!(
            Vec::from_iter(again.as_object().unwrap().keys()),
            ["folder", "program", "is_applied", "links"]
        );
        assert_eq!(again["links"][0], json!({"name": "ibnetdiscover", "action": "unchanged"}));
        assert_eq!(install(&folder, "--uninstall").status, 0);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[test]
    fn what_is_not_ours_survives_unless_forced() {
        let scratch = tempdir().unwrap();
        let (folder, at) = (scratch.path(), |name: &str| scratch.path().join(name));
        fs::write(at("saquery"), "theirs").unwrap();
        symlink("/nowhere/ibstat", at("ibstat")).unwrap();
        symlink("/moved/ibdiag", at("ibping")).unwrap();

        let refused = install(folder, "");
        assert_eq!(refused.status, 1);
        assert!(refused.stderr.contains("saquery") && refused.stderr.contains("ibstat"));
        assert!(is_ours(&at("ibping")) && is_ours(&at("smpquery")) && !is_ours(&at("ibstat")));

        install(folder, "--uninstall");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
        assert_eq!(fs::read(at("saquery")).unwrap(), b"theirs");

        assert_eq!(install(folder, "--force").status, 0);
        assert!(is_ours(&at("saquery")) && is_ours(&at("ibstat")));
    }

    #[test]
    fn a_folder_is_never_replaced_and_a_file_is_no_folder() {
        let scratch = tempdir().unwrap();
        let folder = scratch.path();
        fs::create_dir(folder.join("saquery")).unwrap();
        fs::write(folder.join("saquery/kept"), "").unwrap();
        for refused in [install(folder, "--force"), install(&folder.join("saquery/kept"), "")] {
            assert_eq!(refused.status, 2);
            assert!(refused.stderr.contains("saquery"), "{}", refused.stderr);
        }
        assert!(folder.join("saquery/kept").exists());
    }
}
