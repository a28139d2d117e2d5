//! What only a real process can show.

use std::io;
use std::process::Command;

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
