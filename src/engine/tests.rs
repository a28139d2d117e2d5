use super::*;
use crate::wire::perf::{self, PortCounters};
use crate::wire::smp::{PortInfo, SwitchInfo};
use crate::wire::{Class, ClassPortInfo, DirectedPath, Layout, Lid, Method, PortNumber};

impl Ticket for bool {
    fn is_abandoned(&self) -> bool {
        !self
    }
}

/// An engine, a kernel that reports timeouts, and a clock that jumps to the deadlines of both.
struct Bench {
    engine: Engine<bool>,
    start: Instant,
    now: Instant,
    timeouts: Vec<(Instant, Tid)>,
}

impl Bench {
    fn new() -> Self {
        let now = Instant::now();
        let engine = Engine::new(Config::default(), Tid(u32::MAX - 1));
        Self { engine, start: now, now, timeouts: Vec::new() }
    }

    fn submit(&mut self, request: Request) {
        self.engine.submit(request, RetryPolicy { sends: 4, ..RetryPolicy::default() }, true);
    }

    fn sent(&mut self) -> Vec<Packet> {
        let mut packets = Vec::new();
        while let Some(Transmit { packet, timeout }) = self.engine.poll_transmit(self.now) {
            self.timeouts.push((self.now + timeout, packet.mad.tid()));
            packets.push(packet);
        }
        packets
    }

    fn answer(&mut self, packet: &Packet, status: MadStatus) {
        self.engine.handle_reply(packet.mad.reply(status), self.now);
    }

    fn jump(&mut self) -> bool {
        let Some(due) = self.engine.poll_timeout() else { return false };
        self.now = self.timeouts.iter().map(|&(at, _)| at).fold(due, Instant::min);
        for (_, tid) in self.timeouts.extract_if(.., |&mut (at, _)| at <= self.now) {
            self.engine.handle_loss(tid, self.now);
        }
        self.engine.handle_timeout(self.now);
        true
    }

    fn millis(&self) -> u128 {
        (self.now - self.start).as_millis()
    }

    /// The times of all transmissions until the engine is idle, each answered by `agent`.
    fn run(&mut self, mut agent: impl FnMut(&Packet) -> Option<Mad>) -> Vec<u128> {
        let mut times = Vec::new();
        loop {
            let sent = self.sent();
            for packet in &sent {
                times.push(self.millis());
                agent(packet)
                    .into_iter()
                    .for_each(|reply| self.engine.handle_reply(reply, self.now));
            }
            if sent.is_empty() && !self.jump() {
                return times;
            }
        }
    }

    fn statuses(&mut self) -> Vec<Result<MadStatus, Unanswered>> {
        let completions = std::iter::from_fn(|| self.engine.poll_completion());
        completions.map(|done| done.result.map(|reply| reply.mad.status())).collect()
    }
}

fn port_info(lid: u16) -> Request {
    Request::get::<PortInfo>(Lid(lid), 1)
}

#[test]
fn a_get_is_repeated_early_and_awaited_in_full() {
    let mut bench = Bench::new();
    bench.submit(port_info(1));
    assert_eq!(bench.run(|_| None), [0, 50, 250, 1250]);
    assert_eq!((bench.millis(), bench.statuses()), (4000, vec![Err(Unanswered::TimedOut)]));
}

#[test]
fn a_set_is_repeated_only_after_its_timeout() {
    let mut bench = Bench::new();
    bench.submit(Request::carrying(Lid(1), Method::SET, 1, &PortInfo::default()));
    assert_eq!(bench.run(|_| None), [0, 1000, 2000, 3000]);
}

#[test]
fn a_slow_reply_to_the_first_send_counts() {
    let mut bench = Bench::new();
    bench.submit(port_info(1));
    let first = bench.sent().remove(0);
    while bench.millis() < 1250 {
        bench.jump();
        bench.sent();
    }
    bench.now = bench.start + Duration::from_secs(2);
    bench.answer(&first, MadStatus::OK);
    assert_eq!(
        bench.engine.poll_completion().unwrap().result.unwrap().round_trip,
        Duration::from_secs(2)
    );
}

#[test]
fn windows_are_limited_in_all_and_for_each_node() {
    let mut bench = Bench::new();
    (0..10).for_each(|_| bench.submit(port_info(1)));
    (0..10).for_each(|_| bench.submit(perf::get::<PortCounters>(Lid(1), PortNumber(1))));
    assert_eq!(bench.sent().len(), 2 + 4);
    (2..100).for_each(|lid| [0; 3].iter().for_each(|_| bench.submit(port_info(lid))));
    let lids: Vec<u16> = bench.sent().iter().map(|packet| packet.peer.lid.0).collect();
    assert_eq!(lids, (2..16).collect::<Vec<_>>());
}

#[test]
fn probes_go_first_and_abandoned_requests_never() {
    let mut bench = Bench::new();
    bench.engine.submit(port_info(2), RetryPolicy::default(), false);
    bench.submit(port_info(1));
    bench.submit(Request::get::<NodeInfo>(DirectedPath::LOCAL, 0));
    let attributes: Vec<_> = bench.sent().iter().map(|packet| packet.mad.attribute_id()).collect();
    assert_eq!(attributes, [NodeInfo::ID, PortInfo::ID]);
}

#[test]
fn a_hung_node_costs_about_one_timeout_period() {
    let mut bench = Bench::new();
    (0..2000).for_each(|_| bench.submit(port_info(1)));
    assert_eq!(bench.run(|_| None).len(), 2 * 4 + 2, "two requests in full, and two trials");
    assert_eq!((bench.millis(), bench.statuses()), (4000, vec![Err(Unanswered::GivenUp); 2000]));
}

#[test]
fn a_node_that_ignores_one_attribute_is_still_asked_for_the_others() {
    let mut bench = Bench::new();
    (0..40).for_each(|_| bench.submit(port_info(1)));
    (0..40).for_each(|_| bench.submit(Request::get::<NodeInfo>(Lid(1), 0)));
    bench.run(|Packet { mad, .. }| {
        (mad.attribute_id() == NodeInfo::ID).then(|| mad.reply(MadStatus::OK))
    });
    assert_eq!(bench.statuses().iter().filter(|status| status.is_ok()).count(), 40);
    assert_eq!(bench.millis(), 4000);
}

#[test]
fn a_node_that_ignores_some_ports_is_still_asked_about_the_others() {
    let mut bench = Bench::new();
    (1..=40).for_each(|port| bench.submit(Request::get::<PortInfo>(Lid(1), port)));
    bench.run(|Packet { mad, .. }| (mad.modifier() % 5 != 0).then(|| mad.reply(MadStatus::OK)));
    assert_eq!(bench.statuses().iter().filter(|status| status.is_ok()).count(), 32);
}

#[test]
fn an_attribute_that_is_slow_is_not_given_up_with_one_that_is_ignored() {
    let mut bench = Bench::new();
    (0..2).for_each(|_| bench.submit(port_info(1)));
    bench.submit(Request::get::<NodeInfo>(Lid(1), 0));
    bench.submit(Request::get::<SwitchInfo>(Lid(1), 0));
    // Only a trial of SwitchInfo is over before its reply.
    let mut tries = 0;
    bench.run(|Packet { mad, .. }| {
        tries += usize::from(mad.attribute_id() == SwitchInfo::ID);
        let is_answered = mad.attribute_id() == NodeInfo::ID || tries > 4;
        (is_answered && mad.attribute_id() != PortInfo::ID).then(|| mad.reply(MadStatus::OK))
    });
    assert_eq!(bench.statuses().iter().filter(|status| status.is_ok()).count(), 2);
}

#[test]
fn a_transmission_keeps_its_place_in_the_kernel_after_its_request_is_answered() {
    let mut bench = Bench::new();
    (1..=200).for_each(|lid| bench.submit(port_info(lid)));
    let mut unanswered = 0;
    while bench.millis() < 3900 {
        for packet in bench.sent() {
            // Each first transmission is lost, and awaited for 4 s.
            if packet.peer.lid.0 > unanswered {
                unanswered += 1;
            } else {
                bench.answer(&packet, MadStatus::OK);
            }
        }
        bench.jump();
    }
    assert_eq!(usize::from(unanswered), KERNEL_SMPS);
}

#[test]
fn the_sa_has_at_most_sixteen_transmissions() {
    let mut bench = Bench::new();
    for lid in 1..100 {
        bench.submit(Request::new(Lid(lid), Class::SA, Method::GET_TABLE, NodeInfo::ID, 0));
    }
    assert_eq!(bench.sent().len(), 16);
    bench.jump();
    assert_eq!((bench.millis(), bench.sent().len()), (50, 0));
}

#[test]
fn a_packet_that_the_kernel_never_reports_is_given_up_all_the_same() {
    let mut bench = Bench::new();
    bench.submit(Request::carrying(Lid(1), Method::SET, 1, &PortInfo::default()));
    while bench.engine.poll_transmit(bench.now).is_some() || bench.jump() {}
    assert_eq!((bench.millis(), bench.statuses()), (5000, vec![Err(Unanswered::TimedOut)]));
}

#[test]
fn a_packet_that_was_held_up_on_its_way_keeps_its_place_in_the_kernel_longer() {
    let mut bench = Bench::new();
    bench.submit(port_info(1));
    let Transmit { packet, timeout } = bench.engine.poll_transmit(bench.now).unwrap();
    let (tid, until) = (packet.mad.tid(), bench.now + Duration::from_secs(2) + timeout);
    bench.engine.handle_sent(tid, until);
    bench.engine.handle_timeout(until);
    assert!(bench.engine.transmissions.contains_key(&tid));
    bench.engine.handle_timeout(until + GRACE);
    assert!(!bench.engine.transmissions.contains_key(&tid));
}

#[test]
fn a_slow_node_gets_no_early_repeats_and_is_given_up_if_it_then_hangs() {
    let mut bench = Bench::new();
    bench.submit(port_info(1));
    let first = bench.sent().remove(0);
    bench.now += Duration::from_millis(300);
    bench.answer(&first, MadStatus::OK);
    bench.statuses();
    (0..100).for_each(|_| bench.submit(port_info(1)));
    assert_eq!(bench.run(|_| None)[..5], [300, 300, 3300, 3300, 6300]);
    assert!(bench.statuses().len() == 100 && bench.millis() < 11_000, "{}", bench.millis());
}

#[test]
fn loss_at_a_live_node_shrinks_the_window() {
    let mut bench = Bench::new();
    bench.submit(port_info(1));
    bench.sent();
    bench.jump();
    let repeat = bench.sent().remove(0);
    bench.answer(&repeat, MadStatus::OK);
    (1..100).for_each(|lid| bench.submit(port_info(lid)));
    assert_eq!(bench.sent().len(), 12);
}

#[test]
fn busy_is_retried_after_a_pause_but_not_for_ever() {
    let mut bench = Bench::new();
    bench.submit(port_info(1));
    let mut statuses = [MadStatus::BUSY, MadStatus::BUSY, MadStatus::OK].into_iter();
    assert_eq!(bench.run(|packet| Some(packet.mad.reply(statuses.next()?))), [0, 2, 6]);
    bench.submit(port_info(1));
    assert_eq!(bench.run(|packet| Some(packet.mad.reply(MadStatus::BUSY))).len(), 13);
    assert_eq!(bench.statuses(), [Ok(MadStatus::OK), Ok(MadStatus::BUSY)]);
}

#[test]
fn redirects_are_followed_a_bounded_number_of_times() {
    let mut bench = Bench::new();
    bench.submit(perf::get::<PortCounters>(Lid(1), PortNumber(1)));
    let mut peers = Vec::new();
    bench.run(|packet| {
        peers.push((packet.peer.lid.0, packet.peer.qp));
        let mut info = ClassPortInfo::default();
        info.set_redirect_lid(Lid(9));
        info.set_redirect_qp(7);
        let mut reply = packet.mad.reply(MadStatus::REDIRECT);
        reply.set_payload(info.bytes());
        Some(reply)
    });
    assert_eq!(peers, [(1, 1), (9, 7), (9, 7), (9, 7), (9, 7)]);
    assert_eq!(bench.statuses(), [Ok(MadStatus::REDIRECT)]);
}

#[test]
fn a_breakdown_fails_sent_and_queued_requests_alike() {
    let mut bench = Bench::new();
    (0..5).for_each(|_| bench.submit(port_info(1)));
    bench.sent();
    let error = transport::Error::Removed("gone".into());
    bench.engine.handle_breakdown(&error);
    assert_eq!(bench.statuses(), vec![Err(Unanswered::Transport(error)); 5]);
    assert_eq!(bench.engine.poll_timeout(), None);
}
