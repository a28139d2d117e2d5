//! The examples in the README and docs/troubleshooting.md, run on the demo.

use crate::cli::testing::run;

const GUIDE: &str =
    concat!(include_str!("../../../README.md"), include_str!("../../../docs/troubleshooting.md"));

/// Whether `line` is as shown, where `…` stands for anything and blanks for any blanks.
fn fits(shown: &str, line: &str) -> bool {
    let [shown, line] =
        [shown, line].map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut pieces = shown.split('…');
    let rest = line.strip_prefix(pieces.next().unwrap_or_default());
    let rest = pieces.fold(rest, |rest, piece| Some(rest?.split_once(piece)?.1));
    rest.is_some_and(|rest| rest.is_empty() || shown.ends_with('…'))
}

#[test]
fn each_example_prints_what_the_guide_shows() {
    let blocks = GUIDE.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let examples: Vec<&str> = blocks.flat_map(|block| block.split("$ ibdiag ").skip(1)).collect();
    assert_eq!(examples.len(), GUIDE.matches("$ ibdiag ").count());
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap();
        let run = run(&format!("--demo {}", command.trim_start_matches("--demo ")));
        let mut printed = run.stdout.lines().chain(run.stderr.lines());
        assert!(!shown.trim().is_empty(), "{command} shows nothing");
        for line in shown.lines().filter(|line| !line.is_empty() && *line != "…") {
            assert!(
                printed.any(|printed| fits(line, printed)),
                "{command} lacks {line:?}:\n{}{}",
                run.stdout,
                run.stderr
            );
        }
    }
}
