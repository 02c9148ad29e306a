//! `sqlx::migrate!` embeds the migrations, and cannot itself tell cargo about a new file.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
}
