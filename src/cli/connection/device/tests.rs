use std::fs;

use crate::cli::testing::{run, run_with_sysfs};
use crate::sys::sysfs::testing::Tree;

#[test]
fn each_reason_for_having_no_port_comes_with_its_cure() {
    let without_module = Tree::empty().port("mlx5_0", 1, &[]);
    without_module.remove("infiniband_mad");
    for (tree, kind, cure) in [
        (Tree::empty(), "no_device", "driver"),
        (without_module, "no_device", "modprobe ib_umad"),
        (Tree::empty().port("mlx5_0", 1, &[("state", "1: DOWN")]), "port_down", "cable"),
        (Tree::empty().port("rxe0", 1, &[("link_layer", "Ethernet")]), "no_device", "link type"),
    ] {
        let text = run_with_sysfs(&tree, "smpquery nodeinfo 3");
        assert_eq!(text.stdout, "smpquery: iberror: failed: Failed to open '(null)' port '0'\n");
        assert!(text.status == 255 && text.stderr.contains(cure), "{text:?}");
        assert_eq!(run_with_sysfs(&tree, "smpquery --json ni 3").json()["error"]["kind"], kind);
    }
}

#[test]
fn a_capture_holds_the_request_and_the_reply_but_no_key() {
    const FILE_HEADER: usize = 24;
    const BEFORE_MAD: usize = 16 + 16 + 28;
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    let query =
        run(&format!("--demo --pcap {path} smpquery -K -y 0xa5a5a5a5a5a5a5a5 portinfo 3 1"));
    assert_eq!(query.status, 0, "{query:?}");

    let capture = fs::read(&file).unwrap();
    let (header, records) = capture.split_at(FILE_HEADER);
    assert_eq!(header[20..], 197_u32.to_le_bytes());
    let methods = records.chunks(BEFORE_MAD + 256 + 6).map(|record| record[BEFORE_MAD + 3]);
    assert_eq!(methods.collect::<Vec<_>>(), [0x01, 0x81]);
    assert!(!capture.windows(8).any(|bytes| bytes == [0xa5; 8]));
}

#[test]
fn a_capture_that_cannot_be_written_stops_the_command() {
    let query = run("--demo --pcap /dev/full smpquery nodeinfo 3");
    assert_eq!((query.status, query.stdout.as_str()), (255, ""));
    assert!(query.stderr.contains("cannot write the capture /dev/full"), "{query:?}");
}

#[test]
fn a_capture_does_not_overwrite_the_saved_fabric() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("fabric.snap");
    let path = file.display();
    assert_eq!(run(&format!("--demo snapshot {path}")).status, 0);
    let saved = fs::read(&file).unwrap();
    assert_eq!(run(&format!("--fabric {path} --pcap {path} smpquery nodeinfo 3")).status, 255);
    assert_eq!(fs::read(&file).unwrap(), saved);
}
