//! The database's file: whose it is, who may have it open, and copies of it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use spvtrip_store::{Access, Store, block_on};
use tempfile::TempDir;

use crate::database::{Database, execute};
use crate::messages::finding;

fn refusal(path: &Path, access: Access) -> String {
    format!("{:#}", block_on(path, access, Store::ping).unwrap_err())
}

#[test]
fn a_second_service_is_refused_but_a_command_may_read_and_edit() {
    let db = Database::new();
    assert!(refusal(&db.path(), Access::Serve).contains("another spvtrip service has it open"));
    db.report(1, &[finding("a", 30)]);
    for access in [Access::Read, Access::Edit] {
        assert_eq!(
            block_on(&db.path(), access, Store::all_bugs).unwrap().len(),
            1
        );
    }
}

#[test]
fn closing_leaves_everything_in_the_one_file() {
    let db = Database::new();
    db.report(1, &[finding("a", 30)]);
    db.close();
    let files = fs::read_dir(&db.folder)
        .unwrap()
        .map(|file| file.unwrap().path());
    assert_eq!(files.collect::<Vec<_>>(), [db.path()]);
    assert_eq!(
        execute(&db.path(), "SELECT title FROM bugs"),
        ["it died of a"]
    );
}

#[test]
fn a_backup_during_uploads_is_a_whole_database() {
    let db = Database::new();
    let copy = db.folder.path().join("copy.db");
    let back_up = || {
        block_on(&db.path(), Access::BackUp, async |it| {
            it.back_up(&copy).await
        })
    };
    let upload = || db.report(1, &[finding("a", 30), finding("b", 30)]);
    upload();
    std::thread::scope(|scope| {
        let backup = scope.spawn(back_up);
        while !backup.is_finished() {
            upload();
        }
        backup.join().unwrap().unwrap();
    });
    let bugs = block_on(&copy, Access::Read, Store::all_bugs).unwrap();
    assert!(
        bugs[0].count > 0 && bugs[0].count == bugs[1].count,
        "half a batch: {}",
        json!(bugs)
    );
}

#[test]
fn a_newer_or_foreign_database_is_refused_untouched() {
    let db = Database::new();
    db.close();
    let path = |name| db.folder.path().join(name);
    execute(
        &db.path(),
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        VALUES (9999, '', TRUE, x'', 0)",
    );
    execute(&path("foreign.db"), "CREATE TABLE bugs (name)");
    fs::write(
        path("text.db"),
        "not a database, but long enough to have a header",
    )
    .unwrap();
    for (file, cause) in [
        ("spvtrip.db", "newer version"),
        ("foreign.db", "another program"),
        ("text.db", "not a database"),
    ] {
        let before = fs::read(path(file)).unwrap();
        for access in [Access::Serve, Access::Read, Access::Create] {
            let error = refusal(&path(file), access);
            assert!(error.contains(cause), "{error}");
        }
        assert!(before == fs::read(path(file)).unwrap(), "{file} changed");
    }
    assert!(refusal(&path("missing.db"), Access::Read).contains("no such file"));
    assert!(!path("missing.db").exists());
}

/// A copy of the database of the first release, whose answers the binary's tests compare.
fn released() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join("spvtrip.db");
    let fixture = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tests/released/63b6cff/spvtrip.db"
    );
    fs::copy(fixture, &copy).unwrap();
    (folder, copy)
}

#[test]
fn reading_or_backing_up_an_older_database_leaves_it_as_it_is() {
    let (folder, path) = released();
    let (before, copy) = (fs::read(&path).unwrap(), folder.path().join("copy.db"));
    let read = block_on(&path, Access::Read, Store::all_bugs).unwrap();
    block_on(&path, Access::BackUp, async |it| it.back_up(&copy).await).unwrap();
    assert!(before == fs::read(&path).unwrap());
    let schema = "SELECT concat(max(version)) FROM _sqlx_migrations";
    assert_eq!(execute(&copy, schema), ["1"]);
    assert!(!read.is_empty());
    assert_eq!(
        block_on(&path, Access::Edit, Store::all_bugs).unwrap(),
        read
    );
    assert_ne!(execute(&path, schema), ["1"]);
}

#[test]
fn each_merge_and_split_of_the_first_release_becomes_a_fact_with_its_person() {
    let (_folder, path) = released();
    let before = execute(
        &path,
        "SELECT concat_ws(' ', id, kind, person) FROM events
        WHERE kind IN ('merged', 'split') AND undo IS NOT NULL ORDER BY id",
    );
    assert!(before.len() >= 5, "{before:?}");
    block_on(&path, Access::Edit, Store::ping).unwrap();
    let after =
        "SELECT concat_ws(' ', event, kind, person) FROM moves GROUP BY event ORDER BY event";
    assert_eq!(execute(&path, after), before);
}
