//! Structure-aware edits of real modules, which reach what the generator does not make.

mod control;
mod debug;
mod declarations;
pub(crate) mod detour;
pub(crate) mod editor;
mod instructions;

use arbitrary::Unstructured;
use spvtrip_codec::{Module, verify};

use self::editor::{Edit, Editor, below};

const EDITS: [&[Edit]; 3] = [instructions::EDITS, control::EDITS, declarations::EDITS];

/// The most edits that one call makes, and how many it tries for each.
const MOST_EDITS: usize = 4;
const TRIES: usize = 6;

/// Makes one to four edits, such as another operand or opcode, a detour in the control flow, or
/// equal names. The same bytes make the same edits, and 64 are enough.
///
/// An edit is kept only if [`verify`] finds no more violations than before. The verifier knows no
/// client API, so validate the result before you blame a tool for refusing it.
///
/// ```
/// use arbitrary::Unstructured;
/// use spvtrip_smith::{Config, Profile, mutate};
///
/// let original = Config::new(Profile::Vulkan).from_seed(1).module;
/// let mut module = original.clone();
/// mutate(&mut module, &mut Unstructured::new(b"any bytes will do"));
/// assert_ne!(module, original);
/// assert!(spvtrip_codec::verify(&module).is_empty());
/// ```
pub fn mutate(module: &mut Module, choices: &mut Unstructured<'_>) {
    let edits = EDITS.concat();
    let violations = verify(module).len();
    for _ in 0..=below(choices, MOST_EDITS).unwrap_or(0) {
        // Going on from the first choice leaves the bytes to the edits themselves.
        let first = below(choices, edits.len()).unwrap_or(0);
        for edit in edits.iter().cycle().skip(first).take(TRIES) {
            let mut editor = Editor::new(module.clone(), choices);
            if edit(&mut editor).is_some()
                && editor.module != *module
                && verify(&editor.module).len() <= violations
            {
                *module = editor.module;
                break;
            }
        }
    }
}
