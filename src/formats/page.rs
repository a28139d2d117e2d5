//! A report as one HTML page that needs nothing else: findings, and the map with their marks.

use std::io::{self, Write};

use super::map::{self, Alert, Marks};
use super::markup::escape;
use crate::model::{NameMap, Topology};

/// Even if some text escaped its escaping, it could neither run nor fetch anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

const STYLE: &str = "\
body{font:15px/1.45 system-ui,sans-serif;color:#1b2733;margin:2em auto;padding:0 1.5em;max-width:75em}\
h1{font-size:1.6em;margin:0}h2{font-size:1.2em;margin-top:1.6em}p,ul{margin:.35em 0}\
article{border-left:5px solid var(--mark);background:var(--tint);padding:.6em 1em;margin:.7em 0}\
article h3{font-size:1em;margin:0;overflow-wrap:anywhere}\
article.error{--mark:#d21f1f;--tint:#fdf0f0}article.warning{--mark:#b36b00;--tint:#fff8ea}\
article.info{--mark:#7b61c4;--tint:#f6f3fd}.severity{color:var(--mark);margin-right:.5em}\
code,td{font:13px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace}\
th{text-align:left;font-size:13px}th,td{padding-right:1.5em}.quiet,summary{color:#566}\
figure{margin:0;overflow:auto;border:1px solid #ccd}\
#fit:checked~figure svg{max-width:100%;height:auto}";

pub struct Page<'a> {
    pub title: &'a str,
    /// A paragraph each.
    pub summary: Vec<String>,
    pub entries: Vec<Entry<'a>>,
    /// What was not looked at.
    pub omissions: Vec<String>,
    pub topology: &'a Topology,
    pub names: &'a NameMap,
    pub marks: Marks,
}

pub struct Entry<'a> {
    pub alert: Alert,
    pub id: &'a str,
    pub message: &'a str,
    pub evidence: &'a [String],
    /// What stands between backquotes is a command.
    pub advice: &'a str,
    /// Under [`PORT_HEADINGS`].
    pub ports: Vec<[String; 4]>,
}

const PORT_HEADINGS: [&str; 4] = ["Node", "Port", "LID", "Node GUID"];
/// A longer table of ports starts folded.
const MOST_PORTS_SHOWN: usize = 4;

impl Page<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let title = escape(self.title);
        writeln!(
            out,
            r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{STYLE}</style></head>
<body><h1>{title}</h1>"#
        )?;
        self.summary.iter().try_for_each(|line| writeln!(out, "<p>{}</p>", escape(line)))?;
        writeln!(
            out,
            r#"<section><h2>Map</h2><p class="quiet">Errors are red, warnings orange and information violet. Point at anything for its details.</p>
<input type="checkbox" id="fit" checked> <label for="fit">Fit to the window</label><figure>"#
        )?;
        map::write_svg(out, self.topology, self.names, &self.marks)?;
        writeln!(out, "</figure></section>")?;
        if !self.entries.is_empty() {
            writeln!(out, "<h2>Findings</h2>")?;
        }
        self.entries.iter().try_for_each(|entry| entry.write(out))?;
        if !self.omissions.is_empty() {
            writeln!(out, "<h2>Not checked</h2>")?;
        }
        write_list(out, &self.omissions)?;
        writeln!(out, "</body></html>")
    }
}

impl Entry<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (severity, id, message) = (self.alert.name(), escape(self.id), escape(self.message));
        writeln!(
            out,
            r#"<article class="{severity}" id="{id}"><h3><span class="severity">{severity}</span> {message}</h3>"#
        )?;
        write_list(out, self.evidence)?;
        write!(out, "<p>")?;
        for (index, piece) in self.advice.split('`').map(escape).enumerate() {
            let (start, end) = if index % 2 == 1 { ("<code>", "</code>") } else { ("", "") };
            write!(out, "{start}{piece}{end}")?;
        }
        writeln!(out, "</p>")?;
        self.write_ports(out)?;
        writeln!(out, r#"<p class="quiet"><code>{id}</code></p></article>"#)
    }

    fn write_ports(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.ports.is_empty() {
            return Ok(());
        }
        let open = if self.ports.len() <= MOST_PORTS_SHOWN { " open" } else { "" };
        write!(out, "<details{open}><summary>Ports ({})</summary><table><tr>", self.ports.len())?;
        PORT_HEADINGS.iter().try_for_each(|heading| write!(out, "<th>{heading}</th>"))?;
        for row in &self.ports {
            write!(out, "</tr>\n<tr>")?;
            row.iter().try_for_each(|cell| write!(out, "<td>{}</td>", escape(cell)))?;
        }
        writeln!(out, "</tr></table></details>")
    }
}

fn write_list(out: &mut dyn Write, items: &[String]) -> io::Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    write!(out, "<ul>")?;
    items.iter().try_for_each(|item| write!(out, "<li>{}</li>", escape(item)))?;
    writeln!(out, "</ul>")
}
