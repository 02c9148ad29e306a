//! Invalid on purpose: breaks exactly one named rule of a valid module.
//!
//! Each way to break a rule does so by construction. The verifier is asked only whether some other
//! rule broke as well, never whether this one did, so a verifier that misses a fault is found out.

mod control;
mod declarations;
mod instructions;
mod interface;
mod words;

use arbitrary::Unstructured;
use spvtrip_codec::{Module, Rule, serialize, verify_words};

use crate::mutate::editor::{Edit, Editor, below};

/// An invalid module, and the one rule that it breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broken {
    /// The rule.
    pub rule: Rule,
    /// The module, in native byte order.
    pub words: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Way {
    /// The IR can hold the fault, or can be made to write it.
    Module(Edit),
    Words(words::Edit),
}

fn ways(rule: Rule) -> Vec<Way> {
    let edits = [
        declarations::WAYS,
        control::WAYS,
        instructions::WAYS,
        interface::WAYS,
    ];
    let on_module = edits
        .into_iter()
        .flatten()
        .map(|&(rule, edit)| (rule, Way::Module(edit)));
    let on_words = words::WAYS
        .iter()
        .map(|&(rule, edit)| (rule, Way::Words(edit)));
    on_module
        .chain(on_words)
        .filter(|(other, _)| *other == rule)
        .map(|(_, way)| way)
        .collect()
}

/// The words of the valid `module`, changed so that they break `rule` and no other.
///
/// It is `None` if the module leaves no room for that, as a kernel does for the rules of structured
/// control flow. The same bytes make the same change, and 16 are enough.
pub fn break_rule(module: &Module, rule: Rule, choices: &mut Unstructured<'_>) -> Option<Vec<u32>> {
    let ways = ways(rule);
    let first = below(choices, ways.len())?;
    ways.iter()
        .cycle()
        .skip(first)
        .take(ways.len())
        .find_map(|way| {
            let words = match way {
                Way::Module(edit) => {
                    let mut editor = Editor::new(module.clone(), choices);
                    edit(&mut editor)?;
                    serialize(&editor.module)
                }
                Way::Words(edit) => {
                    let mut words = serialize(module);
                    edit(&mut words, choices)?;
                    words
                }
            };
            verify_words(&words)
                .iter()
                .all(|violation| violation.rule == rule)
                .then_some(words)
        })
}

/// Breaks a rule that `choices` pick in the valid `module`.
///
/// ```
/// use arbitrary::Unstructured;
/// use spvtrip_smith::{Config, Profile, break_any};
///
/// let module = Config::new(Profile::Any).from_seed(1).module;
/// let broken = break_any(&module, &mut Unstructured::new(b"any bytes"));
/// assert_eq!(spvtrip_codec::verify_words(&broken.words)[0].rule, broken.rule);
/// ```
pub fn break_any(module: &Module, choices: &mut Unstructured<'_>) -> Broken {
    let first = below(choices, Rule::ALL.len()).unwrap_or(0);
    let mut rules = Rule::ALL
        .iter()
        .copied()
        .cycle()
        .skip(first)
        .take(Rule::ALL.len());
    let broken = rules.find_map(|rule| {
        Some(Broken {
            rule,
            words: break_rule(module, rule, choices)?,
        })
    });
    broken.expect("any module can lose its magic number, which hides every other fault")
}
