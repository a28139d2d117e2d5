//! The word that tells a command what to do. One table serves its parser and its completions.

use crate::cli::Failure;
use crate::formats::number;

/// A name, its short form, and what they stand for.
pub struct Operation<T>(pub &'static str, pub &'static str, pub T);

/// For `Tool::operations`.
pub const fn names<T, const N: usize>(table: &[Operation<T>; N]) -> [&'static str; N] {
    let mut names = [""; N];
    let mut index = 0;
    while index < N {
        names[index] = table[index].0;
        index += 1;
    }
    names
}

/// By either name, in any letter case.
pub fn find<'a, T>(table: &'a [Operation<T>], word: &str) -> Result<&'a Operation<T>, Failure> {
    let is_word = |name: &str| name.eq_ignore_ascii_case(word);
    let found = table.iter().find(|operation| is_word(operation.0) || is_word(operation.1));
    found.ok_or_else(|| {
        let names: Vec<_> = table.iter().map(|operation| operation.0).collect();
        unknown(word, &names).iberror(format_args!("operation '{word}' not supported"))
    })
}

pub fn unknown(word: &str, names: &[&str]) -> Failure {
    Failure::invalid(format_args!("there is no operation {word:?}"))
        .advice(format_args!("the operations are {}", names.join(", ")))
}

/// For a key that an operation is to set: the usual complaint would quote it.
pub fn refuse_octal_key(what: &str, text: &str) -> Result<(), Failure> {
    if number::parse(text).is_ok_and(|numeral| numeral.misleading) {
        let message = format!("the {what} has a leading zero, which makes it octal");
        return Err(Failure::invalid(message).advice("write it without the zero, or with 0x"));
    }
    Ok(())
}
