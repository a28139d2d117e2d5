use super::*;
use crate::wire::perf::{self, PortCounters};
use crate::wire::smp::PortInfo;
use crate::wire::{DirectedPath, Lid, Method, PortNumber};

impl Ticket for bool {
    fn is_abandoned(&self) -> bool {
        !self
    }
}

/// An engine, and a clock that jumps to its deadlines.
struct Bench {
    engine: Engine<bool>,
    start: Instant,
    now: Instant,
}

impl Bench {
    fn new() -> Self {
        let now = Instant::now();
        Self { engine: Engine::new(Config::default(), Tid(u32::MAX - 1)), start: now, now }
    }

    fn submit(&mut self, request: Request) {
        self.engine.submit(request, RetryPolicy { sends: 4, ..RetryPolicy::default() }, true);
    }

    fn sent(&mut self) -> Vec<Packet> {
        std::iter::from_fn(|| self.engine.poll_transmit(self.now))
            .map(|transmit| transmit.packet)
            .collect()
    }

    fn answer(&mut self, packet: &Packet, status: MadStatus) {
        self.engine.handle_reply(packet.mad.reply(status), self.now);
    }

    fn jump(&mut self) -> bool {
        self.engine.poll_timeout().is_some_and(|due| {
            self.now = due;
            self.engine.handle_timeout(due);
            true
        })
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
    assert_eq!(bench.run(|_| None).len(), 4 * 4);
    assert_eq!((bench.millis(), bench.statuses()), (4050, vec![Err(Unanswered::GivenUp); 2000]));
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
    assert_eq!(bench.millis(), 4050);
}

#[test]
fn a_node_that_ignores_some_ports_is_still_asked_about_the_others() {
    let mut bench = Bench::new();
    (1..=40).for_each(|port| bench.submit(Request::get::<PortInfo>(Lid(1), port)));
    bench.run(|Packet { mad, .. }| (mad.modifier() % 5 != 0).then(|| mad.reply(MadStatus::OK)));
    assert_eq!(bench.statuses().iter().filter(|status| status.is_ok()).count(), 32);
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
