//! Keeping text as text in HTML and SVG.

use std::fmt::{self, Display, Write};

use crate::text::sanitize;

/// Safe between tags and in a quoted attribute.
pub fn escape(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        sanitize(text).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            // XML has no such characters.
            '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_and_control_characters_are_defused() {
        assert_eq!(
            super::escape("<b a=\"'\">&\x01é").to_string(),
            "&lt;b a=&quot;&#39;&quot;&gt;&amp; é"
        );
    }
}
