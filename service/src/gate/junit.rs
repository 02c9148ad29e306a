//! JUnit XML, as Jenkins, GitLab and other CI systems read it. Each subject is a suite.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::terminal::printable;

pub(crate) struct Test {
    pub subject: String,
    pub name: String,
    /// `None` for one that passes.
    pub problem: Option<Problem>,
}

pub(crate) struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub details: Vec<String>,
}

/// Its name is that of the element.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ProblemKind {
    Failure,
    /// The test could not be done.
    Error,
    Skipped,
}

/// Writes the file, if there is one, and hands the answer on. A command that could not do its job
/// gets a test with an error, so that it does not look like one that found nothing.
pub(crate) fn finish<T>(file: Option<File>, mut tests: Vec<Test>, answer: Result<T>) -> Result<T> {
    if let Err(error) = &answer {
        tests.push(Test::of_error(error));
    }
    let written = file.map_or(Ok(()), |file| write(file, &tests));
    answer.and_then(|it| written.context("cannot write the JUnit file").map(|()| it))
}

impl Test {
    pub(crate) fn of_error(error: &anyhow::Error) -> Self {
        let message = format!("{error:#}");
        Self {
            subject: "spvtrip".to_owned(),
            name: "does its job".to_owned(),
            problem: Some(Problem {
                kind: ProblemKind::Error,
                details: message.lines().map(str::to_owned).collect(),
                message,
            }),
        }
    }
}

/// XML has no way to write a control character, or the last two of the basic plane.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn write(out: impl Write, tests: &[Test]) -> io::Result<()> {
    let mut suites = BTreeMap::<_, Vec<_>>::new();
    for test in tests {
        suites.entry(text(&test.subject)).or_default().push(test);
    }
    let mut xml = Writer::new_with_indent(BufWriter::new(out), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = xml
        .create_element("testsuites")
        .with_attribute(("name", "spvtrip"));
    all.write_inner_content(|xml| {
        suites
            .iter()
            .try_for_each(|(name, tests)| write_suite(xml, name, tests))
    })?;
    let mut out = xml.into_inner();
    writeln!(out)?;
    out.flush()
}

fn write_suite(xml: &mut Writer<impl Write>, subject: &str, tests: &[&Test]) -> io::Result<()> {
    let problems = tests.iter().flat_map(|it| &it.problem);
    let count = |kind| {
        problems
            .clone()
            .filter(|it| it.kind == kind)
            .count()
            .to_string()
    };
    let suite = xml.create_element("testsuite").with_attributes([
        ("name", subject),
        ("tests", &tests.len().to_string()),
        ("failures", &count(ProblemKind::Failure)),
        ("errors", &count(ProblemKind::Error)),
        ("skipped", &count(ProblemKind::Skipped)),
    ]);
    suite
        .write_inner_content(|xml| tests.iter().try_for_each(|it| write_test(xml, subject, it)))?;
    Ok(())
}

fn write_test(xml: &mut Writer<impl Write>, subject: &str, test: &Test) -> io::Result<()> {
    let name = text(&test.name);
    let case =
        (xml.create_element("testcase")).with_attributes([("classname", subject), ("name", &name)]);
    let Some(Problem {
        kind,
        message,
        details,
    }) = &test.problem
    else {
        return case.write_empty().map(drop);
    };
    let details = Vec::from_iter(details.iter().map(|it| text(it))).join("\n");
    case.write_inner_content(|xml| {
        let problem = xml
            .create_element(<&str>::from(kind))
            .with_attribute(("message", &*text(message)));
        problem
            .write_text_content(BytesText::new(&details))
            .map(drop)
    })?;
    Ok(())
}
