//! Reading a line from left to right, whatever has become of its blanks.

/// Each method skips blanks first, and on failure says what it expected.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    fn expected<T>(&self, what: &str) -> Result<T, String> {
        match self.0.trim() {
            "" => Err(format!("the line ends where {what} should be; is the file truncated?")),
            rest => {
                Err(format!("expected {what} at {:?}", rest.chars().take(24).collect::<String>()))
            }
        }
    }

    /// Steps over `literal` if it comes next.
    pub fn eat(&mut self, literal: &str) -> bool {
        self.0.trim_start().strip_prefix(literal).inspect(|rest| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, literal: &str) -> Result<&mut Self, String> {
        if self.eat(literal) { Ok(self) } else { self.expected(&format!("{literal:?}")) }
    }

    fn number<T: TryFrom<u64>>(&mut self, radix: u32, what: &str) -> Result<T, String> {
        let text = self.0.trim_start();
        let (digits, rest) =
            text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
        let value =
            u64::from_str_radix(digits, radix).ok().and_then(|value| T::try_from(value).ok());
        value.inspect(|_| self.0 = rest).map_or_else(|| self.expected(what), Ok)
    }

    pub fn decimal<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T, String> {
        self.number(10, what)
    }

    /// With or without `0x`.
    pub fn hex<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T, String> {
        self.eat("0x");
        self.number(16, what)
    }

    pub fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        self.0 = rest;
        word
    }

    /// The text up to the first `end`.
    pub fn until(&mut self, end: &str) -> Result<&'a str, String> {
        self.take(self.0.split_once(end), end)
    }

    /// The text up to the last `end`, for descriptions, which may hold anything.
    pub fn until_last(&mut self, end: &str) -> Result<&'a str, String> {
        self.take(self.0.rsplit_once(end), end)
    }

    fn take(&mut self, parts: Option<(&'a str, &'a str)>, end: &str) -> Result<&'a str, String> {
        let (taken, rest) = parts.map_or_else(|| Cursor("").expected(&format!("{end:?}")), Ok)?;
        self.0 = rest;
        Ok(taken)
    }
}
