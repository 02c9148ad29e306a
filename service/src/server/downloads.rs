//! The names of a finding's files, and the command that takes its input.

use spvtrip_oracle::{FuzzTarget, TargetEnv};

use crate::protocol::Input;
use crate::store::StoredFinding;

impl StoredFinding {
    /// The input's name in the API.
    pub(super) fn input_file(&self) -> &'static str {
        match self.finding.input {
            Input::Module(_) => "input.spv",
            Input::Bytes(_) => "input.bin",
        }
    }

    /// What to call one of its files, such as `input.spv`, in a folder of downloads.
    pub(super) fn file_name(&self, file: &str) -> String {
        let file = file
            .strip_prefix("input")
            .map_or_else(|| format!("-{file}"), str::to_owned);
        match self.bug {
            Some(bug) if self.reduced => format!("bug-{bug}{file}"),
            _ => format!("finding-{}{file}", self.id),
        }
    }

    /// The command that gives the verdict again, with the input in `file`.
    pub(super) fn command(&self, file: &str) -> String {
        let subject = shlex::try_quote(&self.build.subject).unwrap_or_default();
        let Input::Module(case) = &self.finding.input else {
            // Our own targets' findings are filed under this prefix.
            let own = subject
                .strip_prefix("fuzz-")
                .filter(|name| name.parse::<FuzzTarget>().is_ok());
            return format!("cargo fuzz run {} {file}", own.unwrap_or(&subject));
        };
        let mut command = format!("spvtrip check {file} --subject {subject}");
        if case.env != TargetEnv::of(&case.words) {
            command += &format!(" --target-env {}", case.env);
        }
        if let Some(rule) = &case.broken {
            command += &format!(" --broken {}", shlex::try_quote(rule).unwrap_or_default());
        }
        case.options
            .flags()
            .fold(command, |command, flag| format!("{command} {flag}"))
    }
}
