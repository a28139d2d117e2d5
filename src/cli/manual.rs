//! The manual pages, made from the commands' definitions. They are kept in `man/`, so that
//! building needs no generator.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Inline, Roff, bold, italic, roman};

use super::help::VERSION;
use super::{Example, Purpose, Tool, grammar};

const SECTION: &str = "8";

const OVERVIEW: &str = "\
ibdiag finds out what is wrong with an InfiniBand fabric. It has every command of \
infiniband-diags, with the same options, output and exit statuses, and commands of its own that \
check, watch, save and compare a fabric.

A command is chosen by the first operand, or by the name of a symbolic link to the program, such \
as `ibdiag install` makes. Options may stand before or after the command's name. Talking to a \
fabric needs access to /dev/infiniband/umad*, which only root has by default.";

const OVERVIEW_EXAMPLES: [(&str, &str); 3] = [
    ("ibdiag --demo smpquery nodeinfo 3", "Try a command on the simulated fabric."),
    ("ibdiag iblinkinfo --json", "List every link, as JSON."),
    ("ibdiag install /usr/local/sbin", "Make the commands of infiniband-diags run ibdiag."),
];

const ENVIRONMENT: [(&str, &str); 2] = [
    ("IBDIAG_FABRIC", "A saved fabric to use in place of the real one, as with --fabric."),
    ("NO_COLOR", "Turns colour off."),
];

const FILES: [(&str, &str); 3] = [
    ("/etc/infiniband-diags/ibdiag.conf", "The default device, port, timeout and keys."),
    ("/etc/rdma/ib-node-name-map", "The site's own names for nodes."),
    ("/etc/opensm/ib-node-name-map", "OpenSM's names for them, if there is no other map."),
];

/// A page in the making. clap_mangen knows how to set out options.
struct Page {
    man: Man,
    text: String,
}

impl Page {
    fn new(name: &str, command: Command, synopsis: &[String], description: &str) -> Self {
        let man =
            Man::new(command.display_name(name.to_owned()).long_about(description.to_owned()))
                .title(name.to_uppercase())
                .section(SECTION)
                .date("\"\"")
                .source(format!("ibdiag {VERSION}"))
                .manual("InfiniBand diagnostics");
        let mut page = Self { man, text: Roff::new().render() };
        page.rendered(Man::render_title);
        page.rendered(Man::render_name_section);
        let mut roff = section("SYNOPSIS");
        for line in synopsis {
            roff.control("PP", []).text([roman(line)]);
        }
        page.add(&roff);
        page.rendered(Man::render_description_section);
        page
    }

    fn add(&mut self, roff: &Roff) {
        self.append(&roff.render());
    }

    fn rendered(&mut self, render: fn(&Man, &mut dyn io::Write) -> io::Result<()>) {
        let mut bytes = Vec::new();
        render(&self.man, &mut bytes).expect("memory takes any write");
        self.append(&String::from_utf8_lossy(&bytes));
    }

    /// Each piece comes with the definitions that a page needs only once.
    fn append(&mut self, piece: &str) {
        self.text += piece.strip_prefix(&Roff::new().render()).unwrap_or(piece);
    }

    fn list<T: AsRef<str>>(
        &mut self,
        heading: &str,
        entries: impl IntoIterator<Item = (T, &'static str)>,
    ) {
        self.add(terms(&mut section(heading), entries));
    }
}

fn section(heading: &str) -> Roff {
    let mut roff = Roff::new();
    roff.control("SH", [heading]);
    roff
}

fn terms<T: AsRef<str>>(
    roff: &mut Roff,
    entries: impl IntoIterator<Item = (T, &'static str)>,
) -> &Roff {
    for (term, meaning) in entries {
        roff.control("TP", []).text([bold(term.as_ref())]).text([roman(meaning)]);
    }
    roff
}

fn reference(page: &str) -> [Inline; 2] {
    [bold(page), roman(format!("({SECTION})"))]
}

/// With a prefix, so that they can be installed beside the pages of infiniband-diags.
fn page_name(tool: &Tool) -> String {
    format!("ibdiag-{}", tool.name)
}

fn of_tool(tool: &Tool) -> String {
    let usage = tool.command().bin_name(tool.name).render_usage().to_string();
    let operands =
        usage.lines().next().and_then(|line| line.split_once(tool.name)).unwrap_or_default().1;
    let links = tool.names().filter(|_| tool.is_legacy()).map(String::from);
    let names = links.chain([format!("ibdiag {}", tool.name)]);
    let synopsis: Vec<_> = names.map(|name| name + operands).collect();

    let mut page = Page::new(&page_name(tool), tool.command(), &synopsis, tool.description);
    page.rendered(Man::render_options_section);
    let examples = tool.examples.iter();
    page.list(
        "EXAMPLES",
        examples.map(|Example(words, effect)| (tool.example_line(words), *effect)),
    );
    page.add(&exit_statuses(tool));
    page.add(section("SEE ALSO").text(reference("ibdiag")));
    page.text
}

fn exit_statuses(tool: &Tool) -> Roff {
    let (usage, failure) = (tool.usage_status().0, tool.failure_status().0);
    let misuse = "The command line was not understood, or help was asked for.";
    let mut statuses = vec![(0, "Success.")];
    statuses.extend((usage != failure).then_some((usage, misuse)));
    statuses.push((failure, "The command failed, and standard error says why."));
    let mut roff = section("EXIT STATUS");
    roff.text([roman("Unless the description says otherwise:")]);
    terms(&mut roff, statuses.into_iter().map(|(status, meaning)| (status.to_string(), meaning)));
    roff
}

fn overview(tools: &[&Tool]) -> String {
    let options =
        grammar::leading_options().into_iter().filter(|arg| arg.get_help_heading().is_some());
    let command = Command::new("ibdiag")
        .about("Diagnostics for InfiniBand fabrics")
        .disable_help_flag(true)
        .args(options.map(|arg| arg.help_heading(None)));
    let synopsis =
        ["ibdiag COMMAND [OPTIONS] [ARGUMENTS]", "ibdiag help [COMMAND]"].map(String::from);
    let mut page = Page::new("ibdiag", command, &synopsis, OVERVIEW);

    let mut commands = section("COMMANDS");
    commands.text([
        roman("Each has a page of its own, called "),
        bold("ibdiag-"),
        italic("command"),
        roman("."),
    ]);
    for (purpose, heading) in Purpose::HEADINGS {
        let listed = tools.iter().filter(|tool| tool.purpose == purpose);
        terms(commands.control("SS", [heading]), listed.map(|tool| (tool.name, tool.summary)));
    }
    page.add(&commands);
    page.rendered(Man::render_options_section);
    page.list("ENVIRONMENT", ENVIRONMENT);
    page.list("FILES", FILES);
    page.list("EXAMPLES", OVERVIEW_EXAMPLES);
    page.list(
        "EXIT STATUS",
        [("2", "There is no such command. Otherwise the status is the command's.")],
    );
    page.add(section("SEE ALSO").text(reference("opensm")));
    page.text
}

/// By file name.
fn pages(tools: &[&Tool]) -> BTreeMap<String, String> {
    let pages = tools.iter().map(|tool| (page_name(tool), of_tool(tool)));
    let all = pages.chain([("ibdiag".to_owned(), overview(tools))]);
    all.map(|(name, text)| (format!("{name}.{SECTION}"), text)).collect()
}

fn left_over(pages: &BTreeMap<String, String>, folder: &Path) -> io::Result<Vec<String>> {
    let names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !pages.contains_key(name));
    Ok(names)
}

/// Makes the folder hold the current pages, and nothing else.
pub fn write(tools: &[&Tool], folder: &Path) -> io::Result<()> {
    let pages = pages(tools);
    fs::create_dir_all(folder)?;
    left_over(&pages, folder)?.iter().try_for_each(|name| fs::remove_file(folder.join(name)))?;
    pages.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}

/// The pages in the folder that are stale, missing or left over.
pub fn faults(tools: &[&Tool], folder: &Path) -> io::Result<Vec<String>> {
    let pages = pages(tools);
    let wrong =
        pages.iter().filter_map(|(name, text)| match fs::read_to_string(folder.join(name)) {
            Ok(found) => (found != *text).then(|| format!("{name} is stale")),
            Err(_) => Some(format!("{name} is missing")),
        });
    let surplus = left_over(&pages, folder)?.into_iter().map(|name| format!("{name} is left over"));
    Ok(wrong.chain(surplus).collect())
}

mod tests {
    use super::*;

    #[test]
    fn each_kind_of_fault_is_found_and_mended() {
        let (tools, folder) = (&crate::tools::ALL[..1], tempfile::tempdir().unwrap());
        let folder = folder.path();
        fs::write(folder.join("ibdiag.8"), "old").unwrap();
        fs::write(folder.join("gone.8"), "").unwrap();
        let missing = format!("{}.8 is missing", page_name(tools[0]));
        assert_eq!(
            faults(tools, folder).unwrap(),
            [&missing, "ibdiag.8 is stale", "gone.8 is left over"]
        );
        write(tools, folder).unwrap();
        assert!(faults(tools, folder).unwrap().is_empty());
    }
}
