//! The files in which a subnet manager keeps its keys, LIDs and cables.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{FileError, ParseError, number, numbered_lines, read_text};
use crate::model::Keyring;
use crate::wire::{Class, Guid, Key, Lid, PortNumber};

/// The cables of a full subnet take 15 MB.
const SIZE_LIMIT: u64 = 64 << 20;
/// With the largest LMC.
const MOST_LIDS_OF_A_PORT: u16 = 128;

#[derive(Clone, Copy)]
enum Content {
    Keys(Class),
    Lids,
    Neighbours,
}

const FILES: [(&str, Content); 5] = [
    ("guid2mkey", Content::Keys(Class::SMP)),
    ("guid2vskey", Content::Keys(Class::MELLANOX)),
    ("guid2cckey", Content::Keys(Class::CONGESTION)),
    ("guid2lid", Content::Lids),
    ("neighbors", Content::Neighbours),
];

/// What changes when a file is rewritten or replaced: its inode, its size and the time of its last change.
type Stamp = Option<(u64, u64, i64, i64)>;

pub struct KeyFolder {
    path: PathBuf,
    /// Of the files as they were last read.
    stamps: [Stamp; FILES.len()],
    /// Which of them have had records.
    was_filled: [bool; FILES.len()],
}

impl KeyFolder {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), stamps: Default::default(), was_filled: Default::default() }
    }

    /// Whether some file of keys is there, and is not empty.
    pub fn holds_keys(&self) -> bool {
        let mut files = FILES.iter().zip(self.stamps());
        files.any(|((_, content), stamp)| {
            matches!(content, Content::Keys(_)) && stamp.is_some_and(|(_, size, ..)| size > 0)
        })
    }

    pub fn has_changed(&self) -> bool {
        self.stamps() != self.stamps
    }

    fn stamps(&self) -> [Stamp; FILES.len()] {
        FILES.map(|(name, _)| {
            let file = self.path.join(name).metadata().ok()?;
            Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
        })
    }

    /// A subnet manager writes only the files that it needs. One that has lost its records is most
    /// likely being copied.
    pub fn read(&mut self) -> Result<Keyring, FileError> {
        self.stamps = self.stamps();
        self.path.metadata().map_err(|error| FileError::new(&self.path, error))?;
        let mut keyring = Keyring::default();
        for ((name, content), was_filled) in FILES.into_iter().zip(&mut self.was_filled) {
            let path = self.path.join(name);
            let is_absent = path.metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound);
            let text = if is_absent { String::new() } else { read_text(&path, SIZE_LIMIT)? };
            let is_filled = numbered_lines(&text).next().is_some();
            if *was_filled && !is_filled {
                return Err(FileError::new(&path, "it has lost all its lines"));
            }
            *was_filled = is_filled;
            parse(&mut keyring, content, &text).map_err(|error| error.in_file(&path))?;
        }
        if keyring.keys.is_empty() {
            let lack = "it has no guid2mkey, guid2vskey or guid2cckey with a key in it";
            return Err(FileError::new(&self.path, lack));
        }
        Ok(keyring)
    }
}

/// No error quotes the text, since any of it may be a key.
fn parse(keyring: &mut Keyring, content: Content, text: &str) -> Result<(), ParseError> {
    // Keys are written with all their digits, and one that is cut short would still be a number.
    let mut records = numbered_lines(text);
    if let (Content::Keys(_), Some((_, first)), Some((line, last))) =
        (content, records.next(), records.last())
        && text.ends_with(last)
        && last.len() < first.len()
    {
        return Err(ParseError::at(line, "the file ends in the middle of a line"));
    }
    for (line, record) in numbered_lines(text) {
        let words: Vec<&str> = record.split_whitespace().take(4).collect();
        let added = match content {
            Content::Keys(class) => add_key(keyring, class, &words),
            Content::Lids => add_lids(keyring, &words),
            Content::Neighbours => add_neighbours(keyring, &words),
        };
        added.map_err(|message| ParseError::at(line, message))?;
    }
    Ok(())
}

fn value<T: TryFrom<u64>>(what: &str, word: &str) -> Result<T, String> {
    number::parse_as(word).map_err(|why| format!("the {what} {why}"))
}

fn add_key(keyring: &mut Keyring, class: Class, words: &[&str]) -> Result<(), String> {
    let [guid, key] = words else { return Err("expected a port GUID and a key".into()) };
    let (guid, key) = (Guid(value("GUID", guid)?), Key(value("key", key)?));
    match keyring.keys.insert((class, guid), key) {
        Some(earlier) if earlier != key => Err("an earlier line gives the port another key".into()),
        _ => Ok(()),
    }
}

/// Like OpenSM, it lets the first of two ports have a LID that both claim.
fn add_lids(keyring: &mut Keyring, words: &[&str]) -> Result<(), String> {
    let [guid, first, last] = words else {
        return Err("expected a port GUID, its first LID and its last".into());
    };
    let guid = Guid(value("GUID", guid)?);
    let (first, last): (u16, u16) = (value("first LID", first)?, value("last LID", last)?);
    if last.checked_sub(first).is_none_or(|more| more >= MOST_LIDS_OF_A_PORT) {
        return Err(format!("a port has from 1 to {MOST_LIDS_OF_A_PORT} LIDs"));
    }
    for lid in first..=last {
        keyring.lid_owners.entry(Lid(lid)).or_insert(guid);
    }
    Ok(())
}

fn add_neighbours(keyring: &mut Keyring, words: &[&str]) -> Result<(), String> {
    const EXPECTED: &str = "expected two ports, each as GUID:number";
    let end = |word: &str| -> Result<(Guid, PortNumber), String> {
        let (guid, number) = word.split_once(':').ok_or(EXPECTED)?;
        Ok((Guid(value("GUID", guid)?), PortNumber(value("port number", number)?)))
    };
    let [near, far] = words else { return Err(EXPECTED.into()) };
    keyring.neighbours.insert(end(near)?, end(far)?.0);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::wire::{DirectedPath, Route};

    fn read(files: &[(&str, &str)]) -> Result<Keyring, String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let keyring = KeyFolder::new(folder.path()).read();
        keyring.map_err(|error| error.to_string().replace(folder.path().to_str().unwrap(), "DIR"))
    }

    #[test]
    fn a_key_is_found_by_lid_by_directed_route_and_by_both() {
        let keyring = read(&[
            ("guid2mkey", "\u{feff}0xa 0x1\r\n\r\n0xb 0x2\r\n\r\n0xc 3\r\n0xc\t0x3"),
            ("guid2cckey", "0xc 0x30\n"),
            ("guid2lid", "0xb 0x0004 0x0007\n\n0xc 0x8 0x8\n"),
            ("neighbors", "0xa:1 0xb:7\n\n0xb:7 0xa:1\n\n0xb:12 0xc:1\n"),
        ]);
        let keyring = keyring.unwrap();
        let key = |class, route: Route| keyring.key(class, Guid(0xa), &route).map(|key| key.0);
        let path = |text: &str| text.parse::<DirectedPath>().unwrap();
        let directed = ["0", "0,1", "0,1,12", "0,1,7", "0,1,2"];
        assert_eq!(
            directed.map(|text| key(Class::SMP, Route::Directed(path(text)))),
            [Some(1), Some(2), Some(3), Some(1), None]
        );
        let by_lid = [4, 7, 8, 9].map(|lid| key(Class::SMP, Route::Lid(Lid(lid))));
        assert_eq!(by_lid, [Some(2), Some(2), Some(3), None]);
        let mixed = Route::Mixed { via: Lid(5), source: Lid(1), path: path("0,12") };
        assert_eq!(Keyring::CLASSES.map(|class| key(class, mixed)), [Some(3), None, Some(0x30)]);
    }

    #[test]
    fn a_malformed_line_is_named_and_not_quoted() {
        let cases = [
            ("guid2mkey", "0xa 0x5ec2e7z", "the key is not a number"),
            ("guid2mkey", "0x5ec2e7", "expected a port GUID and a key"),
            ("guid2vskey", "0xa 0x5ec2e7 0x5ec2e7", "expected a port GUID and a key"),
            ("guid2mkey", "0xa 0x5ec2e75ec2e75ec2e7", "the key is too large"),
            ("guid2lid", "0xa 0x5ec2e7 1", "the first LID is too large"),
            ("guid2lid", "0xa 2 1", "a port has from 1 to 128 LIDs"),
            ("guid2lid", "0xa 1 0xbfff", "a port has from 1 to 128 LIDs"),
            ("neighbors", "0xa:1 0x5ec2e7", "expected two ports, each as GUID:number"),
        ];
        for (name, line, message) in cases {
            let error = read(&[(name, &format!("\n\n{line}\n"))]).unwrap_err();
            assert_eq!(error, format!("DIR/{name}: line 3: {message}"));
        }
        assert_eq!(
            read(&[("guid2mkey", "0xa 1\n0xa 2\n")]).unwrap_err(),
            "DIR/guid2mkey: line 2: an earlier line gives the port another key"
        );
    }

    #[test]
    fn a_file_that_is_being_copied_gives_no_keys() {
        let cut = read(&[("guid2mkey", "0xa 0x1234\n\n0xb 0x12")]).unwrap_err();
        assert_eq!(cut, "DIR/guid2mkey: line 3: the file ends in the middle of a line");

        let files = tempfile::tempdir().unwrap();
        let mut folder = KeyFolder::new(files.path());
        for name in ["guid2mkey", "guid2vskey"] {
            fs::write(files.path().join(name), "0xa 0x1").unwrap();
        }
        assert!(folder.read().is_ok() && !folder.has_changed());
        fs::write(files.path().join("guid2mkey"), "").unwrap();
        assert!(folder.has_changed());
        assert_eq!(folder.read().unwrap_err().error.message, "it has lost all its lines");
    }

    #[test]
    fn a_folder_that_cannot_give_a_key_is_refused() {
        assert!(read(&[("guid2lid", "0xa 1 1")]).unwrap_err().contains("it has no guid2mkey"));
        assert!(read(&[("guid2mkey", "\n")]).unwrap_err().contains("it has no guid2mkey"));
        let error = KeyFolder::new(Path::new("/no/such/folder")).read().unwrap_err();
        assert!(error.to_string().starts_with("/no/such/folder: No such file"), "{error}");
    }
}
