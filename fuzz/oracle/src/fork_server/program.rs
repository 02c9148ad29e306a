//! Whether a program's file is of a kind that a fork server can hold.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use object::{Object, ObjectSymbol, ReadCache};

/// These do their starting after `main`, and then start the tool that matters.
const INTERPRETERS: [&str; 11] = [
    "sh", "bash", "dash", "zsh", "env", "python", "perl", "ruby", "node", "lua", "java",
];
/// The dynamic loader preloads nothing into a program with one of these bits.
const SET_ID: u32 = libc::S_ISUID | libc::S_ISGID;

/// Why the program must be started plainly, if it must.
pub(super) fn obstacle(program: &Path) -> Option<&'static str> {
    let name = program.file_name()?.to_string_lossy();
    if INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
        return Some("it runs a script");
    }
    let Ok(file) = File::open(program) else {
        return Some("it cannot be read");
    };
    if file.metadata().is_ok_and(|it| it.mode() & SET_ID != 0) {
        return Some("it is set-user-ID or set-group-ID");
    }
    let data = ReadCache::new(file);
    let Ok(elf) = object::File::parse(&data) else {
        return Some("it is a script");
    };
    let mut imports = elf.dynamic_symbols().filter(ObjectSymbol::is_undefined);
    let starts_in_libc = imports.any(|it| it.name() == Ok("__libc_start_main"));
    (!starts_in_libc).then_some("it is linked statically, or does not start through the C library")
}
