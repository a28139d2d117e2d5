//! A simulated fabric that misbehaves on demand, on a virtual clock.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{Offline, Subnet};
use crate::model::{NodeId, Provenance};
use crate::transport::{Error, Event, LocalPort, Transport};
use crate::wire::{Attribute, Class, Mad, MadStatus, Oui, Packet};

/// A request, as the log holds it and as rules see it.
#[derive(Clone, Debug)]
pub struct Sent {
    pub packet: Packet,
    /// Since the start.
    pub at: Duration,
    /// When it was answered or given up. A rule sees it before that is known.
    pub ended: Duration,
    /// The node that it leads to, if one is there and awake.
    pub node: Option<NodeId>,
    /// How many earlier requests still awaited their reply.
    pub in_flight: usize,
}

impl Sent {
    pub fn is<A: Attribute>(&self) -> bool {
        let mad = &self.packet.mad;
        let class = mad.class().undirected();
        (class, mad.attribute_id()) == (A::CLASS, A::ID)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The request never arrives, and the sender learns that only when its timeout ends.
    Lose,
    /// The reply has this status, such as BUSY, and the request no effect.
    Refuse(MadStatus),
    /// The reply comes late, or if it is later than the sender's timeout, not at all.
    Delay(Duration),
}

type Rule = Box<dyn FnMut(&Sent) -> Option<Fault>>;
type Patch = Box<dyn FnMut(&Sent, &mut Mad)>;
type Edit = Box<dyn FnOnce(&mut Subnet)>;

struct State {
    offline: Offline,
    rules: Vec<Rule>,
    patches: Vec<Patch>,
    changes: Vec<(Duration, Edit)>,
    log: Vec<Sent>,
    /// By the time at which each is due, and then by its request's place in the log.
    pending: BTreeMap<(Instant, usize), Event>,
}

/// A handle: give a clone to the code under test, and keep one to steer and to look.
#[derive(Clone)]
pub struct Faulty(Rc<RefCell<State>>);

impl Faulty {
    pub fn new(subnet: Subnet) -> Self {
        Self(Rc::new(RefCell::new(State {
            offline: Offline::with_virtual_clock(subnet),
            rules: Vec::new(),
            patches: Vec::new(),
            changes: Vec::new(),
            log: Vec::new(),
            pending: BTreeMap::new(),
        })))
    }

    /// Of the rules that name a fault for a request, the oldest decides.
    pub fn rule(&self, rule: impl FnMut(&Sent) -> Option<Fault> + 'static) -> &Self {
        self.0.borrow_mut().rules.push(Box::new(rule));
        self
    }

    /// Makes a share of all requests suffer a fault, the same ones for the same seed.
    pub fn at_random(&self, share: f64, seed: u64, fault: Fault) -> &Self {
        let mut state = seed;
        self.rule(move |_| {
            state =
                state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(0x9e37_79b9_7f4a_7c15);
            (f64::from((state >> 32) as u32) < share * 2_f64.powi(32)).then_some(fault)
        })
    }

    /// Makes every request to one node suffer a fault. With [`Fault::Lose`] it is a hung node that
    /// has to be waited for.
    pub fn at_node(&self, name: &str, fault: Fault) -> &Self {
        let node = self.subnet(|subnet| subnet.node(name));
        self.rule(move |sent| (sent.node == Some(node)).then_some(fault))
    }

    /// Alters each reply.
    pub fn patch(&self, patch: impl FnMut(&Sent, &mut Mad) + 'static) -> &Self {
        self.0.borrow_mut().patches.push(Box::new(patch));
        self
    }

    /// Alters one node's replies that hold an `A`.
    pub fn patch_attribute<A: Attribute>(
        &self,
        name: &str,
        mut patch: impl FnMut(&mut A) + 'static,
    ) -> &Self {
        let node = self.subnet(|subnet| subnet.node(name));
        self.patch(move |sent, reply| {
            if sent.node == Some(node) && sent.is::<A>() {
                let mut attribute = reply.attribute();
                patch(&mut attribute);
                reply.write_at(A::OFFSET, attribute.bytes());
            }
        })
    }

    /// Looks at the fabric, or changes it, now.
    pub fn subnet<T>(&self, visit: impl FnOnce(&mut Subnet) -> T) -> T {
        visit(self.0.borrow_mut().subnet())
    }

    /// Changes the fabric when the clock has run this long since the start.
    pub fn after(&self, time: Duration, change: impl FnOnce(&mut Subnet) + 'static) -> &Self {
        let changes = &mut self.0.borrow_mut().changes;
        changes.insert(changes.partition_point(|(at, _)| *at <= time), (time, Box::new(change)));
        self
    }

    /// Every request so far, repeats included.
    pub fn sent(&self) -> Vec<Sent> {
        self.0.borrow().log.clone()
    }

    pub fn elapsed(&self) -> Duration {
        self.0.borrow().offline.clock.elapsed()
    }
}

impl State {
    /// The subnet, after the changes that are due.
    fn subnet(&mut self) -> &mut Subnet {
        let due = self.changes.partition_point(|(at, _)| *at <= self.offline.clock.elapsed());
        for (at, change) in self.changes.drain(..due) {
            self.offline.subnet.set_age(at);
            change(&mut self.offline.subnet);
        }
        self.offline.subnet()
    }

    /// What comes of a request, and how much later.
    fn exchange(&mut self, sent: &Sent, timeout: Duration) -> Result<(Event, Duration), Error> {
        let Sent { packet, .. } = sent;
        let lost = (Event::Lost(packet.mad.tid()), timeout);
        let (mut event, delay) = match self.rules.iter_mut().find_map(|rule| rule(sent)) {
            Some(Fault::Lose) => return Ok(lost),
            Some(Fault::Refuse(status)) => {
                let reply = Packet { peer: packet.peer, mad: packet.mad.reply(status) };
                (Event::Packet(reply), Duration::ZERO)
            }
            Some(Fault::Delay(delay)) => (self.offline.exchange(packet)?, delay),
            None => (self.offline.exchange(packet)?, Duration::ZERO),
        };
        if let Event::Packet(reply) = &mut event {
            self.patches.iter_mut().for_each(|patch| patch(sent, &mut reply.mad));
        }
        Ok(if delay > timeout { lost } else { (event, delay) })
    }
}

impl Transport for Faulty {
    fn local_port(&mut self) -> Result<LocalPort, Error> {
        Ok(self.subnet(|subnet| subnet.local_port()))
    }

    fn send(&mut self, packet: &Packet, timeout: Duration) -> Result<(), Error> {
        let (at, now) = (self.elapsed(), self.now());
        let state = &mut *self.0.borrow_mut();
        let node = state.subnet().deliver(packet).map(|arrival| arrival.node);
        let in_flight = state.pending.len();
        let mut sent = Sent { packet: packet.clone(), at, ended: at, node, in_flight };
        let outcome = state.exchange(&sent, timeout);
        sent.ended += outcome.as_ref().map_or(Duration::ZERO, |&(_, delay)| delay);
        state.log.push(sent);
        let (event, delay) = outcome?;
        if !timeout.is_zero() {
            state.pending.insert((now + delay, state.log.len()), event);
        }
        Ok(())
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Event>, Error> {
        let State { offline, pending, .. } = &mut *self.0.borrow_mut();
        let next = pending.first_entry().filter(|next| next.key().0 <= deadline.max(offline.now()));
        offline.clock.wait_until(next.as_ref().map_or(deadline, |next| next.key().0));
        Ok(next.map(|next| next.remove()))
    }

    fn listen(&mut self, class: Class, oui: Oui) -> Result<(), Error> {
        self.0.borrow_mut().offline.listen(class, oui)
    }

    fn provenance(&self) -> Option<Provenance> {
        self.0.borrow().offline.provenance()
    }

    fn now(&self) -> Instant {
        self.0.borrow().offline.now()
    }
}
