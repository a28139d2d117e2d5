//! The server behind `ibping -S` and `ibsysstat -S`.

use std::convert::Infallible;
use std::env;
use std::time::{Duration, Instant};

use clap::Args;
use sd_notify::NotifyState;
use serde_json::{Value, json};

use crate::cli::{Context, Failure, Needs, Outcome, ResultExt, Status};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::sys::host;
use crate::sys::signals::Stop;
use crate::transport::{self, LocalPort};
use crate::wire::services::Host;
use crate::wire::smp::PortState;
use crate::wire::{Class, Oui, Packet};

/// Between attempts to attach to a port that is down or has gone.
const PAUSE: Duration = Duration::from_millis(500);

/// The options of a command that is both a client and its server.
#[derive(Args)]
pub struct ServiceOptions {
    /// Use this OUI, which client and server must share [default: 0x001405]
    #[arg(short, long)]
    oui: Option<String>,
    /// Be the server, until SIGINT or SIGTERM
    #[arg(short = 'S', long = "Server")]
    pub server: bool,
}

impl ServiceOptions {
    pub fn oui(&self, ctx: &Context) -> Result<Oui, Failure> {
        let parse = |text| ctx.args.number_in("OUI", text, 1..=0xff_ffff).map(Oui);
        self.oui.as_deref().map_or(Ok(Oui::OPEN_FABRICS), parse)
    }
}

pub struct Service {
    pub class: Class,
    pub oui: Oui,
    /// The legacy wording of a failure to register.
    pub complaint: &'static str,
}

impl Service {
    /// Answers requests until a signal comes, outlasting a port that is down or goes away.
    pub fn serve(&self, ctx: &Context) -> Outcome {
        let stop = Stop::on_signals()?;
        let mut server = Server::new(ctx, self);
        while !stop.is_requested() {
            if let Err(failure) = server.attach_and_serve(&stop) {
                server.wait_out(failure)?;
                ctx.connection.disconnect();
                stop.sleep_until(Instant::now() + PAUSE);
            }
        }
        host::notify_systemd(&[NotifyState::Stopping]);
        Ok(Status::SUCCESS)
    }
}

struct Server<'a> {
    ctx: &'a Context,
    service: &'a Service,
    host: Host,
    has_served: bool,
    /// What was last announced.
    status: String,
}

impl<'a> Server<'a> {
    fn new(ctx: &'a Context, service: &'a Service) -> Self {
        let cpus = if service.class == Class::SYSSTAT { host::cpus() } else { Vec::new() };
        let host = Host { cpus, ..Host::default() };
        Self { ctx, service, host, has_served: false, status: String::new() }
    }

    fn attach_and_serve(&mut self, stop: &Stop) -> Result<(), Failure> {
        let fabric = self.ctx.connection.fabric(Needs::GmpsOnly)?;
        let port = fabric.local_port()?;
        fabric.listen(self.service.class, self.service.oui).iberror(self.service.complaint)?;
        self.ctx.connection.hold_to(&port);
        self.has_served = true;
        self.announce_serving(&port);
        fabric.block_on(stop.interrupts(self.answer_requests(&fabric))).transpose()?;
        Ok(())
    }

    /// Nothing is kept from one request to the next.
    async fn answer_requests(&mut self, fabric: &Fabric) -> Result<Infallible, transport::Error> {
        loop {
            let Packet { peer, mad: request } = fabric.next_request().await?;
            // A host may be given its name after the server has started.
            self.host.name = host::name();
            let Some(mad) = self.host.answer(&request) else { continue };
            if let Err(error) = fabric.respond(&Packet { peer, mad }) {
                tracing::info!("no reply went to LID {}: {error}", peer.lid);
            }
        }
    }

    /// Hands back a failure that waiting is unlikely to cure.
    fn wait_out(&mut self, failure: Failure) -> Result<(), Failure> {
        let may_pass = match failure.kind() {
            ErrorKind::PortDown => true,
            // At boot the driver may be slower than we are; at a prompt the name is more likely wrong.
            ErrorKind::NoDevice => self.has_served || env::var_os("NOTIFY_SOCKET").is_some(),
            // A device that returns is root's alone until udev has seen it.
            ErrorKind::Device | ErrorKind::Permission => self.has_served,
            _ => false,
        };
        if !may_pass {
            return Err(failure);
        }
        let reason = failure.message();
        self.announce(format!("waiting: {reason}"), json!({"event": "waiting", "reason": reason}));
        Ok(())
    }

    fn announce_serving(&mut self, port: &LocalPort) {
        let LocalPort { device, number, state, .. } = port;
        let proviso = if *state == PortState::Active { "" } else { ", once it becomes active" };
        self.announce(
            format!("serving on {device} port {number}{proviso}"),
            json!({"event": "serving", "device": device, "port": number, "state": state}),
        );
    }

    /// Waiting counts as ready too, so that a loose cable does not hold up the boot.
    fn announce(&mut self, status: String, event: Value) {
        if status != self.status {
            self.ctx.output.note(&status);
            // A server goes on when nobody reads its output any more.
            _ = self.ctx.output.stream_value(|_| Ok(()), || event);
            host::notify_systemd(&[NotifyState::Ready, NotifyState::Status(&status)]);
            self.status = status;
        }
    }
}

#[cfg(test)]
mod tests;
