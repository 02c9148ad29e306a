//! The manual's links lead somewhere, and its lists agree with the program.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::generated::assert_fresh;
use crate::program::{Folder, root};

/// The README, the changelog, and every page under `docs`.
pub(crate) fn pages() -> Vec<PathBuf> {
    let files = WalkDir::new(root().join("docs")).sort_by_file_name();
    (files.into_iter().map(|entry| entry.unwrap().into_path()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name)))
        .collect()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        let kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
        words.replace(' ', "-").chars().filter(kept).collect()
    };
    let text = prose(page);
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.parent().unwrap().join(file),
    };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_in_the_manual_resolves() {
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages() {
        // What stands between backticks may look like a link.
        let text: String = prose(&page).split('`').step_by(2).collect();
        for rest in text.split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            links += 1;
            if !link.contains("://") && !resolves(&page, link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_ne!(links, 0);
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

/// The options under one heading of a command's `--help`.
#[derive(PartialEq)]
struct Section {
    heading: String,
    options: Vec<String>,
}

/// What `--help` says of one command.
struct Help {
    name: String,
    /// Its first line.
    about: String,
    sections: Vec<Section>,
}

/// The long option that this line of `--help` introduces. Descriptions are indented further.
fn option_in(line: &str) -> Option<&str> {
    let entry = (line
        .strip_prefix("      ")
        .filter(|it| it.starts_with("--")))
    .or_else(|| Some(line.strip_prefix("  -")?.split_once(", ")?.1))?;
    entry.split([' ', '=', '[']).next()
}

/// The help of the command `name`, or of all commands under it.
fn help_of(folder: &Folder, name: &str) -> Vec<Help> {
    let text = folder.run(&format!("{name} --help")).exits(0).stdout;
    let (about, rest) = text.split_once("\n\n").unwrap();
    let (mut sections, mut below) = (Vec::<Section>::new(), Vec::new());
    for line in rest.lines() {
        if let Some(heading) = line.strip_suffix(':').filter(|it| !it.starts_with(' ')) {
            sections.push(Section {
                heading: heading.split(',').next().unwrap().to_owned(),
                options: Vec::new(),
            });
        } else if let Some(section) = sections.last_mut() {
            if section.heading == "Commands" {
                let command = line.strip_prefix("  ").and_then(|it| it.split(' ').next());
                if let Some(command) = command.filter(|it| !["", "help"].contains(it)) {
                    below.extend(help_of(folder, format!("{name} {command}").trim()));
                }
            } else if let Some(option) = option_in(line).filter(|it| *it != "--help") {
                section.options.push(format!("`{option}`"));
            }
        }
    }
    if !below.is_empty() {
        return below;
    }
    sections.retain(|section| !section.options.is_empty());
    vec![Help {
        name: name.to_owned(),
        about: about.split_whitespace().collect::<Vec<_>>().join(" "),
        sections,
    }]
}

#[test]
fn the_manual_lists_every_command_with_its_options() {
    let commands = help_of(&Folder::new(), "");
    let sections = || commands.iter().flat_map(|command| &command.sections);
    let users = |section: &Section| sections().filter(|it| *it == section).count();
    // A section that several commands share is listed once, under its heading.
    let mut groups: Vec<&Section> = Vec::new();
    for section in sections().filter(|it| it.heading != "Options" && users(it) > 1) {
        if groups.iter().all(|it| it.heading != section.heading) {
            groups.push(section);
        }
    }

    let mut text = String::new();
    for command in &commands {
        let (shared, own): (Vec<_>, Vec<_>) = (command.sections.iter())
            .filter(|it| users(it) < commands.len())
            .partition(|it| groups.contains(it));
        let options = own.iter().flat_map(|it| it.options.iter().cloned());
        let headings = shared.iter().map(|it| format!("*{}*", it.heading));
        let takes: Vec<_> = options.chain(headings).collect();
        text += &format!("- **`{}`**: {}.\n", command.name, command.about);
        if !takes.is_empty() {
            text += &format!("  It takes {}.\n", takes.join(", "));
        }
    }
    text += "\nThe names in italics stand for these groups, and every command takes the global options:\n\n";
    for group in groups {
        text += &format!("- *{}*: {}.\n", group.heading, group.options.join(", "));
    }
    assert_fresh("commands.md", &text);
}

#[test]
fn the_manual_names_every_key_of_the_configuration() {
    let page = fs::read_to_string(root().join("docs/reference/configuration.md")).unwrap();
    let subject = "[subjects.tool]\nsteps = [['cp', '{passes}', '{in}', '{out}']]\nkeeps = 'words'";
    for unknown in ["what = 1", "passes = [{ what = 1 }]"] {
        let folder = Folder::new();
        folder.write("spvtrip.toml", format!("{subject}\n{unknown}\n"));
        let error = folder.run("subjects").exits(2).stderr;
        let (_, keys) = error.split_once("expected one of").expect(&error);
        for key in keys.lines().next().unwrap().split('`').skip(1).step_by(2) {
            assert!(
                page.contains(&format!("`{key}`")) || page.contains(&format!("`{key} = ")),
                "configuration.md lacks the key `{key}`"
            );
        }
    }
}
