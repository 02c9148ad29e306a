//! The names of the functions in a program or a library, from its symbol tables.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

use crate::FileStamp;

/// Sorted by address.
type Functions = Vec<(Range<u64>, String)>;

/// A frame as a sanitizer would print it, and whether it has the name of a function outside the C library.
pub(super) fn frame_line(number: usize, object: &Path, address: u64) -> (String, bool) {
    let (name, file) = (
        name_at(object, address),
        object.file_name().unwrap_or_default().display(),
    );
    let has_name = name.is_some() && !file.to_string().starts_with("libc.");
    let name = name.map(|it| format!("in {it} ")).unwrap_or_default();
    (
        format!("  #{number} {address:#x} {name}({file}+{address:#x})\n"),
        has_name,
    )
}

/// The function at this address of an object file, demangled.
fn name_at(object: &Path, address: u64) -> Option<String> {
    static KNOWN: Mutex<BTreeMap<PathBuf, (FileStamp, Functions)>> = Mutex::new(BTreeMap::new());
    let (stamp, mut known) = (
        FileStamp::from(&fs::metadata(object).ok()?),
        KNOWN.lock().unwrap(),
    );
    if known.get(object).is_none_or(|it| it.0 != stamp) {
        known.insert(object.to_owned(), (stamp, functions(object)?));
    }
    let functions = &known[object].1;
    let before = &functions[..functions.partition_point(|it| it.0.start <= address)];
    let (_, symbol) = before.last().filter(|it| it.0.contains(&address))?;
    // A compiler's copies of a function, such as `f.cold`, are that function.
    let symbol = symbol.split('.').next()?;
    let demangled = cpp_demangle::Symbol::new(symbol)
        .ok()
        .and_then(|it| it.demangle().ok());
    Some(
        demangled
            .filter(|_| symbol.starts_with("_Z"))
            .unwrap_or_else(|| symbol.to_owned()),
    )
}

fn functions(object: &Path) -> Option<Functions> {
    let data = ReadCache::new(File::open(object).ok()?);
    let file = object::File::parse(&data).ok()?;
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let defined = symbols.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
    let mut functions: Functions = defined
        .filter_map(|it| {
            Some((
                it.address()..it.address().checked_add(it.size())?,
                it.name().ok()?.to_owned(),
            ))
        })
        .collect();
    functions.sort_by(|a, b| (a.0.start, &a.1).cmp(&(b.0.start, &b.1)));
    Some(functions)
}
