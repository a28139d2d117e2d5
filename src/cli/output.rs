//! Standard output, as text or as JSON, and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::harmless;

/// Where a command writes its text.
pub type Text = BufWriter<Box<dyn Write>>;

/// Writes the document, given its other keys.
type WriteDocument = Box<dyn FnOnce(&mut Text, Map<String, Value>) -> io::Result<()>>;

pub(super) struct Output {
    pub json: bool,
    stdout: Text,
    stderr: Box<dyn Write>,
    /// JSON is one document, so it is held until the command ends and any error is known.
    document: Option<Map<String, Value>>,
    large: Option<WriteDocument>,
    streamed: bool,
}

impl Output {
    pub fn new(stdout: Box<dyn Write>, stderr: Box<dyn Write>, json: bool) -> Self {
        Self {
            json,
            stdout: BufWriter::with_capacity(1 << 16, stdout),
            stderr,
            document: None,
            large: None,
            streamed: false,
        }
    }

    /// A reader that has gone is no reason to leave a job half done, or to change its status.
    pub fn text(&mut self, write: impl FnOnce(&mut Text) -> io::Result<()>) -> io::Result<()> {
        write(&mut self.stdout).or_else(unless_closed)
    }

    /// Adds an object's keys to the document. An array under a key that it has already is extended.
    pub fn merge(&mut self, object: Value) {
        let document = self.document.get_or_insert_default();
        let Value::Object(object) = object else { unreachable!("a JSON report is an object") };
        for (key, value) in object {
            match (document.get_mut(&key), value) {
                (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more),
                (_, value) => _ = document.insert(key, value),
            }
        }
    }

    /// Adds the fields of a result that stays as it is until the document is written.
    pub fn merge_large(&mut self, result: impl Serialize + 'static) {
        #[derive(Serialize)]
        struct Whole<T> {
            #[serde(flatten)]
            result: T,
            #[serde(flatten)]
            rest: Map<String, Value>,
        }
        self.large = Some(Box::new(|out, rest| {
            serde_json::to_writer_pretty(&mut *out, &Whole { result, rest })?;
            writeln!(out)
        }));
    }

    /// Writes one record at once. A closed pipe is an error here, since a stream may have no end.
    pub fn stream(
        &mut self,
        text: impl FnOnce(&mut Text) -> io::Result<()>,
        json: impl FnOnce() -> Value,
    ) -> io::Result<()> {
        self.streamed = true;
        if self.json { writeln!(self.stdout, "{}", json()) } else { text(&mut self.stdout) }?;
        self.stdout.flush()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.text(Write::flush)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        if let Some(write) = self.large.take() {
            let rest = self.document.take().unwrap_or_default();
            self.text(|out| write(out, rest))?;
        }
        if let Some(document) = self.document.take().map(Value::Object) {
            let streamed = self.streamed;
            self.text(|out| {
                if streamed { writeln!(out, "{document}") } else { writeln!(out, "{document:#}") }
            })?;
        }
        self.flush()
    }

    /// Writes on standard error, and leaves the line open for the answer.
    pub fn ask(&mut self, question: &str) -> io::Result<()> {
        self.flush()?;
        self.stderr.write_all(question.as_bytes())?;
        self.stderr.flush()
    }

    /// Writes lines on standard error, with no control characters but the line ends.
    pub fn tell(&mut self, message: impl Display) {
        _ = self.stdout.flush();
        let lines: String =
            message.to_string().lines().map(|line| format!("{}\n", harmless(line))).collect();
        // There is nowhere left to report a failure of standard error.
        _ = self.stderr.write_all(lines.as_bytes());
    }
}

fn unless_closed(error: io::Error) -> io::Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        kind => Err(io::Error::new(kind, format!("cannot write the output: {error}"))),
    }
}
