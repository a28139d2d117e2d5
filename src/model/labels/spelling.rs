//! The ways in which a label is written.

use std::fmt;

use crate::text::sanitize;

/// A label as a file, a plan or a person gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label(Form);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Form {
    Numbered(Position, Style),
    /// In a scheme that is not known here.
    Other(Box<str>),
}

/// A place on a front panel. Each number counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub asic: u8,
    pub cage: u8,
    pub port: u8,
    pub split: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// `1/14/1`, or split `1/14/1/2`.
    WithAsic,
    /// `14/1`.
    Short,
    /// `sw14p1`.
    Lettered,
}

impl Label {
    pub(super) fn at(position: Position, style: Style) -> Self {
        Self(Form::Numbered(position, style))
    }

    /// Whatever a file calls a port.
    pub fn recorded(text: &str) -> Self {
        numbered(text).unwrap_or_else(|| Self(Form::Other(text.into())))
    }

    /// `None` for what is no label, such as a bare number. After `cage `, any word with a digit is.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let Some(rest) = strip_word(text, "cage") else { return numbered(text) };
        let word = rest.trim_start();
        let is_word = word.len() < rest.len()
            && word.contains(|c: char| c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '/');
        numbered(word).or_else(|| is_word.then(|| Self(Form::Other(word.into()))))
    }

    pub(super) fn position(&self) -> Option<Position> {
        if let Form::Numbered(position, _) = self.0 { Some(position) } else { None }
    }

    /// Where the port's lanes start among its cage's, from 0, if the label tells.
    pub fn first_lane(&self) -> Option<usize> {
        let Form::Numbered(Position { port, split, .. }, style) = self.0 else { return None };
        let [port, split] = [port, split.unwrap_or(1)].map(|it| usize::from(it).checked_sub(1));
        match style {
            Style::WithAsic => Some(4 * port? + 2 * split?),
            Style::Short => Some(2 * port?),
            Style::Lettered => None,
        }
    }

    /// Whether both name the same place, however they are spelt.
    pub fn is(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Form::Numbered(a, _), Form::Numbered(b, _)) => a == b,
            (Form::Other(a), Form::Other(b)) => a.eq_ignore_ascii_case(b),
            _ => false,
        }
    }

    /// As the switch's maker writes it.
    pub fn in_full(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match &self.0 {
            Form::Other(text) => f.write_str(text),
            Form::Numbered(Position { asic, cage, port, split }, style) => match (style, split) {
                (Style::Lettered, _) => write!(f, "sw{cage}p{port}"),
                (Style::Short, _) => write!(f, "{cage}/{port}"),
                (Style::WithAsic, None) => write!(f, "{asic}/{cage}/{port}"),
                (Style::WithAsic, Some(split)) => write!(f, "{asic}/{cage}/{port}/{split}"),
            },
        })
    }
}

/// For people, and read back by [`Label::parse`]. A split port keeps its ASIC, since three numbers
/// start with one.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Numbered(_, Style::Lettered) => self.in_full().fmt(f),
            Form::Numbered(Position { asic: 1, cage, port, split: None }, _) => {
                write!(f, "cage {cage}/{port}")
            }
            Form::Numbered(..) => write!(f, "cage {}", self.in_full()),
            Form::Other(text) => write!(f, "cage {}", sanitize(text)),
        }
    }
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}

fn numbered(text: &str) -> Option<Label> {
    let number = |digits: &str| {
        let digits = digits.trim();
        digits.parse::<u8>().ok().filter(|_| !digits.starts_with('+'))
    };
    let at = |asic, cage, port, split, style| {
        let (asic, cage, port) = (number(asic)?, number(cage)?, number(port)?);
        Some(Label::at(Position { asic, cage, port, split }, style))
    };
    if let Some(rest) = strip_word(text, "sw") {
        let (cage, port) = rest.split_once(['p', 'P'])?;
        return at("1", cage, port, None, Style::Lettered);
    }
    let mut parts = text.split('/');
    match std::array::from_fn(|_| parts.next()) {
        [Some(cage), Some(port), None, _, _] => at("1", cage, port, None, Style::Short),
        [Some(asic), Some(cage), Some(port), None, _] => {
            at(asic, cage, port, None, Style::WithAsic)
        }
        [Some(asic), Some(cage), Some(port), Some(split), None] => {
            at(asic, cage, port, Some(number(split)?), Style::WithAsic)
        }
        _ => None,
    }
}
