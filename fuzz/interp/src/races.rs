//! Which accesses to shared memory are ordered.
//!
//! Invocations run one after another from barrier to barrier. Each barrier starts a new epoch of the
//! memory that it orders, for the workgroup or for one subgroup, and accesses by two invocations are
//! ordered if an epoch that both see lies between them. Atomics order nothing: an invocation would
//! have to branch on the result of one, and that is inexact wherever another competes for it.

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{MemorySemantics, Op};

use crate::types::Pointee;

/// The kinds of shared memory that a barrier tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Buffers,
    Workgroup,
    Images,
}

impl Space {
    /// Whether these semantics order each space.
    pub(crate) fn ordered_by(semantics: MemorySemantics) -> [bool; 3] {
        use MemorySemantics as M;
        let buffers = M::UniformMemory | M::CrossWorkgroupMemory;
        [buffers, M::WorkgroupMemory, M::ImageMemory].map(|it| semantics.0 & it.0 != 0)
    }

    pub(crate) fn name(self) -> &'static str {
        ["a buffer", "workgroup memory", "an image"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Access {
    /// The kinds of access that race with it. Plain writes come last, since they may be harmless.
    fn rivals(self) -> &'static [Self] {
        match self {
            Self::Read => &[Self::AtomicWrite, Self::Write],
            Self::Write => &[Self::Read, Self::AtomicRead, Self::AtomicWrite, Self::Write],
            Self::AtomicRead => &[Self::Write],
            Self::AtomicWrite => &[Self::Read, Self::Write],
        }
    }

    pub(crate) fn verb(self) -> &'static str {
        ["reads", "writes", "atomically reads", "atomically writes"][self as usize]
    }
}

/// The latest accesses of one kind to one place.
#[derive(Clone, Copy)]
struct Visits {
    epoch: u32,
    /// Of the first invocation's subgroup.
    subgroup_epoch: u32,
    first: u32,
    /// Another invocation, from another subgroup if there was one.
    second: u32,
}

/// An object, an offset in it, and an epoch.
type Moment = (usize, u64, u32);

/// What atomic instructions did at one [`Moment`].
struct Atomics {
    first: u32,
    is_shared: bool,
    /// The opcode of those that write, if they all commute.
    writes: Option<Option<Op>>,
}

/// The moments at which atomics of several invocations meet and one writes, each with whether they
/// leave the same value in every order.
pub(crate) type Contended = FxHashMap<Moment, bool>;

#[derive(Default)]
pub(crate) struct Races {
    /// The size of the module's narrowest number, or 0 if there is only one invocation.
    grain: u64,
    subgroup_size: u32,
    epochs: [u32; 3],
    subgroup_epochs: Vec<[u32; 3]>,
    visits: FxHashMap<(usize, u64), [Option<Visits>; 4]>,
    atomics: FxHashMap<Moment, Atomics>,
    /// From an earlier run.
    known: Contended,
}

impl Races {
    pub(crate) fn new(invocations: u32, subgroup_size: u32, grain: u64, known: Contended) -> Self {
        Self {
            grain: if invocations > 1 { grain } else { 0 },
            subgroup_size,
            subgroup_epochs: vec![[0; 3]; invocations.div_ceil(subgroup_size) as usize],
            known,
            ..Self::default()
        }
    }

    pub(crate) fn are_possible(&self) -> bool {
        self.grain > 0
    }

    /// Orders these spaces for the workgroup, or for the subgroup of one invocation.
    pub(crate) fn barrier(&mut self, spaces: [bool; 3], subgroup_of: Option<u32>) {
        let epochs = match subgroup_of {
            Some(invocation) => {
                &mut self.subgroup_epochs[(invocation / self.subgroup_size) as usize]
            }
            None => &mut self.epochs,
        };
        (epochs.iter_mut().zip(spaces))
            .for_each(|(epoch, is_ordered)| *epoch += u32::from(is_ordered));
    }

    /// Notes an access, and gives another invocation's that it races with.
    pub(crate) fn visit(
        &mut self,
        invocation: u32,
        access: Access,
        (space, place, size): (Space, Pointee, u64),
    ) -> Option<(u32, Access)> {
        let subgroup_size = self.subgroup_size;
        let is_near = |other: u32| other / subgroup_size == invocation / subgroup_size;
        let now = Visits {
            epoch: self.epochs[space as usize],
            subgroup_epoch: self.subgroup_epochs[(invocation / subgroup_size) as usize]
                [space as usize],
            first: invocation,
            second: invocation,
        };
        let is_past = |it: &Visits| {
            it.epoch != now.epoch
                || is_near(it.first)
                    && is_near(it.second)
                    && it.subgroup_epoch != now.subgroup_epoch
        };
        let mut found = None;
        for grain in
            place.offset / self.grain..place.offset.saturating_add(size).div_ceil(self.grain)
        {
            let all = self.visits.entry((place.object, grain)).or_default();
            for &rival in access.rivals() {
                let visits = all[rival as usize].filter(|it| !is_past(it));
                let other = visits.and_then(|it| {
                    [it.first, it.second]
                        .into_iter()
                        .find(|&it| it != invocation)
                });
                if found.is_none_or(|(_, kind)| kind == Access::Write) {
                    found = other.map(|other| (other, rival)).or(found);
                }
            }
            match &mut all[access as usize] {
                Some(old) if !is_past(old) => {
                    if old.second == old.first || !is_near(old.first) {
                        old.second = invocation;
                    }
                }
                old => *old = Some(now),
            }
        }
        found
    }

    /// Notes an atomic instruction. `write` is given if it writes, with an opcode if it commutes with
    /// its like. If others compete with it, tells whether the value that all leave is fixed.
    pub(crate) fn atomic(
        &mut self,
        invocation: u32,
        space: Space,
        place: Pointee,
        write: Option<Option<Op>>,
    ) -> Option<bool> {
        let moment = (place.object, place.offset, self.epochs[space as usize]);
        let atomics = self.atomics.entry(moment).or_insert(Atomics {
            first: invocation,
            is_shared: false,
            writes: None,
        });
        atomics.is_shared |= atomics.first != invocation;
        atomics.writes = match (atomics.writes, write) {
            (Some(old), Some(new)) if old != new => Some(None),
            (old, new) => old.or(new),
        };
        self.known.get(&moment).copied()
    }

    pub(crate) fn contended(&self) -> Contended {
        let shared = self.atomics.iter().filter(|(_, it)| it.is_shared);
        shared
            .filter_map(|(&moment, it)| Some((moment, it.writes?.is_some())))
            .collect()
    }
}
