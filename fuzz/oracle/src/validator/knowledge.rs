//! Whether a validator knows all that a module uses. One that does not can neither vouch for the
//! module nor reject it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use regex::Regex;
use spvtrip_codec::spec::{Capability, ExtSet, Kind, Op};
use spvtrip_codec::{stream, words_to_bytes};

use crate::{Case, SetupError, Validity, spirv_tools};

const UNKNOWN_CAPABILITY: &str = "Invalid capability operand";

/// Whether a refusal only says that the module is newer than the validator.
///
/// An unknown number is either garbage or new. Our own grammar tells which, except for a capability,
/// which is how anything newer than both announces itself.
pub(super) fn is_ignorance(message: &str, case: &Case) -> bool {
    static UNKNOWN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(spirv_tools::UNKNOWN_TO_IT).unwrap());
    let is_sound =
        || case.rules.options.lift_rules() || spvtrip_codec::verify_words(&case.words).is_empty();
    message.starts_with(UNKNOWN_CAPABILITY) || UNKNOWN.is_match(message) && is_sound()
}

/// Whether the capability that a validator does not know in a subject's output is garbage. A real
/// one that our grammar lacks too would come with an extension that is as new.
pub(crate) fn has_garbage_capability(message: &str, input: &[u32], output: &[u32]) -> bool {
    let is_invented = |capability: Capability| {
        Kind::Capability.enumerant(capability.0).is_none()
            && !capabilities(input).any(|given| given == capability)
    };
    let is_new = |name: String| {
        let mut known = Kind::Capability.enumerants().iter();
        !known.any(|it| it.availability.extensions.contains(&&*name))
            && !strings(input, Op::Extension, 1).any(|given| given == name)
    };
    message.starts_with(UNKNOWN_CAPABILITY)
        && capabilities(output).any(is_invented)
        && !strings(output, Op::Extension, 1).any(is_new)
}

/// A version of the debug information that the module imports, and that the validator does not know.
///
/// A validator takes such a set for any non-semantic one, with no word of it. It then misses the
/// set's rules, and refuses what they allow. So it is asked about a module that breaks one of them.
pub(super) fn unknown_import(
    program: Option<&Path>,
    words: &[u32],
    validate: impl Fn(&Case) -> Result<Validity, SetupError>,
) -> Result<Option<String>, SetupError> {
    type Answers = BTreeMap<(Option<PathBuf>, String), bool>;
    static KNOWS: Mutex<Answers> = Mutex::new(BTreeMap::new());
    let prefix = ExtSet::ShaderDebugInfo.import_name();
    for name in strings(words, Op::ExtInstImport, 2) {
        let Some(Ok(version)) = name.strip_prefix(prefix).map(str::parse::<u16>) else {
            continue;
        };
        let key = (program.map(Path::to_owned), name);
        let known = KNOWS.lock().unwrap().get(&key).copied();
        let knows = match known {
            Some(knows) => knows,
            None => validate(&with_bad_instruction(prefix, version))? != Validity::Valid,
        };
        KNOWS.lock().unwrap().insert(key.clone(), knows);
        if !knows {
            return Ok(Some(key.1));
        }
    }
    Ok(None)
}

/// A module whose one fault is a `DebugTypeBasic` without operands.
fn with_bad_instruction(prefix: &str, version: u16) -> Case {
    let text = format!(
        r#"OpCapability Shader OpCapability Linkage OpExtension "SPV_KHR_non_semantic_info"
           %1 = OpExtInstImport "{prefix}{version}" OpMemoryModel Logical GLSL450
           %2 = OpTypeVoid %3 = OpExtInst %2 %1 !2"#
    );
    let words = spirv_tools::assemble(text.as_bytes(), crate::TargetEnv::Spv1_0);
    Case::new(words.ok().expect("the module assembles"))
}

/// The instructions before the memory model, which say what the module needs.
fn requirements(words: &[u32], op: Op) -> impl Iterator<Item = &[u32]> {
    let all = stream::instructions(words).take_while(|it| it.op() != Op::MemoryModel);
    all.filter(move |it| it.op() == op).map(|it| it.words)
}

pub(super) fn capabilities(words: &[u32]) -> impl Iterator<Item = Capability> {
    requirements(words, Op::Capability).filter_map(|words| words.get(1).copied().map(Capability))
}

/// The string that starts at word `start` of each such instruction.
fn strings(words: &[u32], op: Op, start: usize) -> impl Iterator<Item = String> {
    requirements(words, op).map(move |words| {
        let little_endian: Vec<u32> = words.iter().skip(start).map(|it| it.to_le()).collect();
        let bytes = words_to_bytes(&little_endian);
        String::from_utf8_lossy(&bytes)
            .trim_end_matches('\0')
            .to_owned()
    })
}
