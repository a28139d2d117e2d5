//! completions: the script that teaches a shell to complete every command.

use std::io::Write;

use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::cli::{self, Common, Context, Example, Outcome, Purpose, Status, Tool};

pub static TOOL: Tool = Tool {
    name: "completions",
    purpose: Purpose::Setup,
    summary: "Print the completion script for bash, zsh or fish",
    description: "\
The script completes the commands of ibdiag, their options and their operations, whether they are \
typed after `ibdiag` or by their own names. It asks ibdiag for each word, so it never goes out of \
date, but ibdiag must be on the PATH. Completing sends nothing to the fabric.",
    examples: &[
        Example("bash > /etc/bash_completion.d/ibdiag", "For everyone who uses bash."),
        Example("zsh > /usr/local/share/zsh/site-functions/_ibdiag", "For zsh."),
        Example("fish > ~/.config/fish/conf.d/ibdiag.fish", "For your own fish."),
    ],
    options: Options::augment_args,
    without: &[Common::FABRIC_OPTIONS],
    extras: &[],
    run,
    ..Tool::NATIVE
};

#[derive(Args)]
struct Options {
    /// The shell to write for
    shell: Shell,
    /// For the scripts: list what the last of these words could become
    #[arg(long = "for", hide = true)]
    is_asking: bool,
    #[arg(last = true, hide = true, requires = "is_asking")]
    words: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

fn run(Context { args, output, tools, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let words: Vec<_> = options.words.iter().map(String::as_str).collect();
    if let Some((typed, before)) = words.split_last() {
        let found = cli::complete(tools, before, typed);
        output.text(|out| {
            found.iter().try_for_each(|it| writeln!(out, "{}\t{}", it.word, it.help))
        })?;
        return Ok(Status::SUCCESS);
    }
    let template = match options.shell {
        Shell::Bash => include_str!("script.bash"),
        Shell::Zsh => include_str!("script.zsh"),
        Shell::Fish => include_str!("script.fish"),
    };
    let names: Vec<_> = ["ibdiag"].into_iter().chain(Tool::legacy_names(tools)).collect();
    let script = template.replace("@NAMES@", &names.join(" "));
    output.text(|out| out.write_all(script.as_bytes()))?;
    output.member("shell", options.shell)?;
    output.member("commands", names)?;
    output.member("script", script)?;
    Ok(Status::SUCCESS)
}

#[cfg(test)]
mod tests {
    use crate::cli::testing::run;

    fn offered(line: &str) -> Vec<String> {
        let run = run(&format!("completions bash --for -- {line}"));
        run.stdout.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
    }

    #[test]
    fn commands_options_values_and_operations() {
        for (line, expected) in [
            ("ibdiag smp", &["smpquery", "smpdump"][..]),
            ("ibdiag -C mlx5_0 --json saq", &["saquery"]),
            ("ibdiag help saq", &["saquery"]),
            ("ibdiag --dem", &["--demo"]),
            ("/usr/sbin/saquery --sg", &["--sgid-to-dgid", "--sgid"]),
            ("ibdiag completions ''", &["bash", "zsh", "fish"]),
            ("ibdiag topology --format s", &["slurm", "slurm-yaml", "svg"]),
            ("ibdiag topology --format=d", &["--format=dot"]),
            ("iblinkinfo --diffcheck ''", &["port", "state", "lid", "nodedesc"]),
            ("smpquery -t 5 -D noded", &["nodedesc"]),
            ("saquery path", &["PathRecord"]),
            ("ibportstate 3 1 speed 1 disa", &["disable"]),
            ("ibsysstat 3 c", &["cpu"]),
        ] {
            assert_eq!(offered(line), expected, "{line}");
        }
    }

    #[test]
    fn elsewhere_the_shell_is_left_to_offer_files() {
        for line in
            ["smpquery nodeinfo ''", "smpquery --fabric ''", "ibportstate ''", "ibdiag no ''"]
        {
            assert!(offered(line).is_empty(), "{line}");
        }
    }

    #[test]
    fn a_script_names_every_legacy_command() {
        let json = run("completions zsh --json").json();
        assert_eq!(
            Vec::from_iter(json.as_object().unwrap().keys()),
            ["shell", "commands", "script"]
        );
        let first_line = json["script"].as_str().unwrap().lines().next().unwrap();
        assert!(
            first_line.starts_with("#compdef ibdiag ") && first_line.contains(" dump_lfts.sh ")
        );
        assert!(!first_line.contains(" install"));
    }
}
