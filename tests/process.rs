//! What only a real process can show.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{fs, io};

#[test]
fn closed_pipes_end_a_command_quietly_even_when_it_logs() {
    for line in ["", "--demo -d smpquery nodeinfo 3", "--demo --json find leaf", "--demo ibping 3"]
    {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let status = Command::new(env!("CARGO_BIN_EXE_ibdiag"))
            .args(line.split_whitespace())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status();
        assert_eq!(status.unwrap().code(), Some(0), "{line}");
    }
}

/// A limit on the size of files brings a fatal signal at a known point of the write.
#[test]
fn a_command_that_is_killed_as_it_writes_leaves_only_the_previous_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fabric.topo");
    fs::write(&path, "previous").unwrap();
    let status = Command::new("sh")
        .args(["-c", "ulimit -c 0; ulimit -f 1; exec env --default-signal=XFSZ \"$@\"", "sh"])
        .args([env!("CARGO_BIN_EXE_ibdiag"), "--demo", "ibnetdiscover"])
        .arg(&path)
        .status();
    assert_eq!(status.unwrap().signal(), Some(libc::SIGXFSZ));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(fs::read(path).unwrap(), b"previous");
}
