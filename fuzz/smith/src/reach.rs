//! Counts which parts of the grammar a set of modules reaches.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Availability, BuiltIn, ExtSet, Kind, Op, Section};
use spvtrip_codec::stream::{self, Decoder};
use spvtrip_codec::{Id, Instruction, Operand, Text};

/// The opcodes, enumerants and extended instructions that some modules use. `Display` prints what
/// was reached and what was not.
///
/// A declaration counts only if a function, an entry point or an execution mode depends on it, and a
/// name or a decoration only if its target counts.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    sizes: Vec<usize>,
    opcodes: FxHashSet<Op>,
    enumerants: FxHashSet<(Kind, u32)>,
    extended: FxHashSet<(ExtSet, u32)>,
}

/// What was reached of one list in the grammar.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// `opcodes`, the name of an operand kind, or that of an extended set.
    pub name: &'static str,
    /// The entries with a core version that were reached.
    pub reached: Vec<&'static str>,
    /// Those that were not.
    pub missed: Vec<&'static str>,
    /// The entries that were reached, and that only an extension has.
    pub beyond_core: Vec<&'static str>,
}

const KINDS: &[Kind] = &[
    Kind::Decoration,
    Kind::StorageClass,
    Kind::AddressingModel,
    Kind::MemoryModel,
    Kind::ExecutionModel,
    Kind::ExecutionMode,
    Kind::BuiltIn,
    Kind::Capability,
    Kind::Dim,
    Kind::ImageFormat,
    Kind::ImageOperands,
    Kind::MemoryAccess,
    Kind::LoopControl,
    Kind::SelectionControl,
    Kind::FunctionControl,
    Kind::GroupOperation,
];

impl Reach {
    /// Counts a module, given in native byte order. An instruction that cannot be decoded adds nothing.
    pub fn add(&mut self, words: &[u32]) {
        let mut decoder = Decoder::new(words);
        let decoded = stream::instructions(words)
            .filter_map(|raw| Some(decoder.decode(raw).ok()?.to_instruction(None)));
        let instructions: Vec<_> = decoded.collect();
        self.sizes.push(instructions.len());

        let mut sets = FxHashMap::default();
        for (instruction, _) in instructions
            .iter()
            .zip(liveness(&instructions))
            .filter(|&(_, is_live)| is_live)
        {
            self.opcodes.insert(instruction.op);
            for operand in &instruction.operands {
                if let Operand::Enum(kind, word) = *operand {
                    self.enumerants.extend(
                        kind.enumerants_in(word)
                            .flatten()
                            .map(|enumerant| (kind, enumerant.value)),
                    );
                }
            }
            match (instruction.op, &instruction.operands[..]) {
                (Op::ExtInstImport, name) => sets.extend(
                    instruction
                        .id
                        .zip(ExtSet::from_import_name(Text::split(name).0.as_bytes())),
                ),
                (Op::ExtInst, [Operand::Id(set), number, ..]) => self
                    .extended
                    .extend(sets.get(set).map(|&set| (set, number.word()))),
                _ => {}
            }
        }
    }

    /// How many modules were counted.
    pub fn modules(&self) -> usize {
        self.sizes.len()
    }

    /// The number of instructions in the median module, or 0 if there is none.
    pub fn median_size(&self) -> usize {
        let mut sizes = self.sizes.clone();
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied().unwrap_or(0)
    }

    /// The opcodes, then the main operand kinds, then the two standard extended sets.
    pub fn tallies(&self) -> Vec<Tally> {
        let is_core = |availability: &Availability| availability.since.is_some();
        let opcodes = Op::all().iter().map(|info| {
            (
                info.name,
                is_core(&info.availability),
                self.opcodes.contains(&info.op),
            )
        });
        let kinds = KINDS.iter().map(|&kind| {
            let all = kind
                .enumerants()
                .iter()
                .filter(|enumerant| !kind.is_mask() || enumerant.value != 0);
            Tally::new(
                kind.name(),
                all.map(|e| {
                    (
                        e.name,
                        is_core(&e.availability),
                        self.enumerants.contains(&(kind, e.value)),
                    )
                }),
            )
        });
        let sets = [ExtSet::Glsl, ExtSet::OpenCl].map(|set| {
            let all = set.instructions().iter();
            Tally::new(
                set.import_name(),
                all.map(|info| (info.name, true, self.extended.contains(&(set, info.number)))),
            )
        });
        [Tally::new("opcodes", opcodes)]
            .into_iter()
            .chain(kinds)
            .chain(sets)
            .collect()
    }
}

/// Whether each instruction counts.
fn liveness(instructions: &[Instruction]) -> Vec<bool> {
    let first_function = instructions
        .iter()
        .position(|instruction| instruction.op == Op::Function);
    let is_annotation = |instruction: &Instruction| {
        matches!(
            instruction.op.leading_section(),
            Some(Section::Names | Section::Annotations)
        )
    };
    let mut needs: FxHashMap<Id, Vec<usize>> = FxHashMap::default();
    let mut work = Vec::new();
    for (index, instruction) in instructions.iter().enumerate() {
        let mut ids = instruction
            .operands
            .iter()
            .filter_map(|operand| operand.id());
        let keys: Vec<Id> = match instruction.op {
            _ if first_function.is_some_and(|first| index >= first) => Vec::new(),
            // This takes effect without being used.
            _ if instruction
                .operands
                .contains(&BuiltIn::WorkgroupSize.into()) =>
            {
                Vec::new()
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => ids.skip(1).collect(),
            _ if instruction.id.is_some() => instruction.id.into_iter().collect(),
            _ if is_annotation(instruction) || instruction.op == Op::TypeForwardPointer => {
                ids.next().into_iter().collect()
            }
            _ => Vec::new(),
        };
        if keys.is_empty() && !matches!(instruction.op, Op::GroupDecorate | Op::GroupMemberDecorate)
        {
            work.push(index);
        }
        keys.into_iter()
            .for_each(|id| needs.entry(id).or_default().push(index));
    }
    let mut is_live = vec![false; instructions.len()];
    while let Some(index) = work.pop() {
        is_live[index] = true;
        let instruction = &instructions[index];
        // To be listed in an interface or a group is not yet to be used.
        let uses = if matches!(
            instruction.op,
            Op::EntryPoint | Op::GroupDecorate | Op::GroupMemberDecorate
        ) {
            1
        } else {
            usize::MAX
        };
        for id in instruction
            .id
            .into_iter()
            .chain(instruction.view().uses().take(uses))
        {
            work.extend(needs.remove(&id).into_iter().flatten());
        }
    }
    is_live
}

impl Tally {
    /// From the name of each entry, whether it is core, and whether it was reached.
    fn new(name: &'static str, entries: impl Iterator<Item = (&'static str, bool, bool)>) -> Self {
        let mut tally = Self {
            name,
            reached: Vec::new(),
            missed: Vec::new(),
            beyond_core: Vec::new(),
        };
        for entry in entries {
            match entry {
                (name, true, true) => tally.reached.push(name),
                (name, true, false) => tally.missed.push(name),
                (name, false, true) => tally.beyond_core.push(name),
                (_, false, false) => {}
            }
        }
        tally
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} modules; the median has {} instructions",
            self.modules(),
            self.median_size()
        )?;
        self.tallies()
            .iter()
            .try_for_each(|tally| write!(f, "\n{tally}"))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (reached, beyond) = (self.reached.len(), self.beyond_core.len());
        write!(
            f,
            "{}: {reached} of {}",
            self.name,
            reached + self.missed.len()
        )?;
        if beyond > 0 {
            write!(f, " in core, and {beyond} from extensions")?;
        }
        writeln!(f)?;
        for (label, names) in [
            ("reached", &self.reached),
            ("extensions", &self.beyond_core),
            ("not reached", &self.missed),
        ] {
            if !names.is_empty() {
                writeln!(f, "  {label}: {}", names.join(" "))?;
            }
        }
        Ok(())
    }
}
