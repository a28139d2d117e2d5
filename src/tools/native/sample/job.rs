//! Measuring a job. The job comes first: nothing that goes wrong here changes how it runs or ends.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use serde_json::{Value, json};

use super::ports::{Choice, Ports};
use super::record::{Format, Record};
use crate::cli::{Context, Failure, Outcome, Status};
use crate::formats::write_atomically;
use crate::sys::child::Supervised;

/// The statuses that shells give.
const NOT_EXECUTABLE: Status = Status(126);
const NOT_FOUND: Status = Status(127);
const KILLED: i32 = 128;

pub struct Job<'a> {
    pub program: &'a OsString,
    pub arguments: &'a [OsString],
    pub format: Format,
    pub output: Option<&'a Path>,
}

impl Job<'_> {
    pub fn run(&self, ctx: &Context, choice: &Choice, interval: Duration) -> Outcome {
        let mut ports = Ports::open(ctx, choice, interval);
        match &mut ports {
            Ok(ports) => ports.advance_now(),
            Err(failure) => {
                ctx.output.warn(format_args!("{}; the job runs unmeasured", failure.message()))
            }
        }
        let mut child = self.start()?;
        // Readings on the way keep what a reset would wipe out.
        if let Ok(ports) = &mut ports {
            while ports.advance(|| child.has_ended()).is_some() {}
        }
        let status = status_of(child.wait()?);
        if let Ok(ports) = &mut ports {
            ports.advance_now();
        }
        self.deliver(ctx, |out| self.write_report(out, &ports, status))?;
        Ok(status)
    }

    fn start(&self) -> Result<Supervised, Failure> {
        Supervised::spawn(Command::new(self.program).args(self.arguments)).map_err(|error| {
            let status =
                if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
            Failure::from(error).context(format!("cannot run {:?}", self.program)).status(status)
        })
    }

    /// A report that its file will not take goes to standard error, rather than nowhere.
    fn deliver(
        &self,
        ctx: &Context,
        write: impl Fn(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let or_stdout = |path| if path == Path::new("-") { Path::new("/dev/stdout") } else { path };
        match self.output.map(or_stdout).map(|path| write_atomically(path, &write)) {
            Some(Ok(())) => return Ok(()),
            Some(Err(error)) => ctx.output.warn(error),
            None => {}
        }
        let mut report = Vec::new();
        write(&mut report)?;
        ctx.output.tell(String::from_utf8_lossy(&report));
        Ok(())
    }

    fn write_report(
        &self,
        out: &mut dyn Write,
        ports: &Result<Ports, Failure>,
        status: Status,
    ) -> io::Result<()> {
        let time = jiff::Timestamp::now();
        let totals = ports.iter().flat_map(|ports| ports.labels.iter().zip(&ports.totals));
        let mut records = totals.map(|(label, total)| Record { time, label, step: &total.step });
        match self.format {
            Format::Text => records.try_for_each(|record| record.write_summary(out)),
            Format::Csv => {
                self.format.write_heading(out, 0)?;
                records.try_for_each(|record| record.write_csv(out))
            }
            Format::Json => {
                let records: Value = records.map(|record| record.json()).collect();
                let mut report = json!({"exit_status": status.0, "ports": records});
                if let Err(failure) = ports {
                    report["error"] = json!({"kind": failure.kind(), "message": failure.message()});
                }
                writeln!(out, "{report}")
            }
        }
    }
}

fn status_of(end: ExitStatus) -> Status {
    let code = end.code().or_else(|| Some(KILLED + end.signal()?));
    Status(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}
