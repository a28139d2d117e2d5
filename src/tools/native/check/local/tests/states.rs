use super::{DOWN, Machine};

#[test]
fn a_sound_host_is_healthy() {
    let run = Machine::with(12).run("--adapters 12 --expect 4xHDR");
    assert_eq!((run.status, &*run.stdout), (0, "Healthy (7 checks of 12 adapters: mlx5_[0-11])\n"));
}

#[test]
fn ports_must_be_active_and_have_a_lid() {
    let host = Machine::with(6);
    host.set_port("mlx5_0", DOWN);
    host.set_port("mlx5_1", &[("state", "1: DOWN"), ("phys_state", "3: Disabled")]);
    host.set_port("mlx5_2", &[("state", "2: INIT"), ("lid", "0xffff")]);
    host.set_port("mlx5_3", &[("state", "3: ARMED")]);
    host.set_port("mlx5_4", &[("lid", "0x0")]);
    let line = "2 mlx5_4 no LID; mlx5_0 down; mlx5_1 disabled; mlx5_[2-3] not active";
    assert_eq!(host.verdict(""), line);
    assert_eq!(host.verdict("--only no-lid"), "2 mlx5_[2,4] no LID");
}

#[test]
fn an_uncabled_port_is_a_fault_unless_it_is_left_out() {
    let host = Machine::with(1).add("mlx5_1", 1, DOWN).add("mlx4_0", 1, &[]).add("mlx4_0", 2, DOWN);
    assert_eq!(host.verdict(""), "2 mlx4_0/2,mlx5_1 down");
    assert_eq!(host.verdict("--exclude mlx5_1/1"), "2 mlx4_0/2 down");
    for (options, why) in [("--exclude mlx5_[1],mlx4_0/2", "excluded"), ("--adapters 2", "unused")]
    {
        let run = host.run(options);
        assert_eq!(run.status, 0);
        assert!(
            run.stdout.contains(&format!("\nPassed over mlx4_0/2,mlx5_1 ({why})\n")),
            "{run:?}"
        );
    }
}

#[test]
fn the_count_blames_only_the_port_that_was_in_use() {
    let host = Machine::with(4);
    for device in ["mlx5_1", "mlx5_2", "mlx5_3"] {
        host.set_port(device, DOWN);
    }
    assert_eq!(host.verdict("--adapters 2"), "2 1 of 2 adapters up (no link at mlx5_[1-3])");
    assert_eq!(host.verdict("--adapters 4"), "2 mlx5_[1-3] down; 1 of 4 adapters up");
    host.set_port("mlx5_2", &[("counters/link_downed", "1")]);
    assert_eq!(host.verdict("--adapters 2"), "2 mlx5_2 down");
    assert_eq!(host.verdict("--adapters 2 --only adapters"), "2 1 of 2 adapters up");
}

#[test]
fn too_few_adapters_are_an_error_and_too_many_a_warning() {
    assert_eq!(Machine::with(7).verdict("--adapters 8"), "2 7 of 8 adapters up");
    assert_eq!(Machine::with(10).verdict("--adapters 8"), "1 10 adapters up, not 8");
}

#[test]
fn a_host_with_nothing_to_check_is_never_healthy() {
    let ethernet = Machine::with(0).add("mlx5_0", 1, &[("link_layer", "Ethernet")]);
    for host in [Machine::with(0), ethernet] {
        for options in ["", "--adapters 2", "--only pcie", "--skip adapters"] {
            assert_eq!(host.verdict(options), "2 no InfiniBand adapter");
        }
        let ignoring = format!("--ignore {}", host.file("adapters:none"));
        assert_eq!(host.run(&ignoring).status, 3);
    }
    assert_eq!(Machine::with(0).add("mlx5_0", 1, DOWN).run("--skip link-state").status, 3);
}

#[test]
fn what_cannot_be_read_is_a_warning() {
    let host = Machine::with(5);
    host.set_port("mlx5_0", &[("state", "9: NEW")]);
    host.remove("mlx5_1/ports/1/lid");
    host.set_port("mlx5_2", &[("rate", "NaN")]);
    host.remove("mlx5_3/ports");
    let unseen = "mlx5_3 ports unreadable; mlx5_0 state unreadable";
    let line = format!("1 mlx5_1 LID unreadable; mlx5_2 rate unreadable; {unseen}");
    assert_eq!(host.verdict(""), line);
    assert_eq!(host.verdict("--only firmware"), format!("1 {unseen}"));
}
