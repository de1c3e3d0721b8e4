use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Placement;
use crate::backend::Executable;
use crate::stream::Segment;
use crate::{Device, Result};

/// The cache holds at most this many plans, of this many nodes together: a few tens of megabytes.
const MAX_PLANS: usize = 512;
const MAX_CACHED_NODES: usize = 1 << 15;

/// One plan in this many goes when the cache is full.
const EVICTED_SHARE: usize = 32;

pub(crate) struct CompiledPlan {
    pub executable: Box<dyn Executable>,
    pub placements: Vec<Placement>,
    /// The size of each buffer of the workspace.
    pub banks: Vec<usize>,
    pub kernels: usize,
}

struct Entry {
    segment: Segment,
    plan: Rc<CompiledPlan>,
    last_used: u64,
    /// The hash of the segment that came after it last time.
    next: u64,
}

/// Compiled plans by the hash of their segment. The least recently used go first.
#[derive(Default)]
pub(crate) struct PlanCache {
    entries: FxHashMap<u64, Entry>,
    nodes: usize,
    /// The hash of the latest segment.
    latest: u64,
    lookups: u64,
    misses: u64,
}

impl PlanCache {
    pub fn get_or_compile(&mut self, segment: &Segment, device: &Device) -> Result<Rc<CompiledPlan>> {
        // A loop repeats its segments in order, so the one that followed last time is tried before any hashing.
        let predicted = self.entries.get(&self.latest).map(|entry| entry.next);
        self.latest = match predicted.filter(|&hash| self.has(hash, segment)) {
            Some(hash) => hash,
            None => self.find_or_compile(segment, device)?,
        };
        self.lookups += 1;
        let entry = self.entries.get_mut(&self.latest).expect("found or just inserted");
        entry.last_used = self.lookups;
        Ok(entry.plan.clone())
    }

    pub fn misses(&self) -> u64 {
        self.misses
    }

    pub fn clear(&mut self) {
        (self.entries, self.nodes) = Default::default();
    }

    fn has(&self, hash: u64, segment: &Segment) -> bool {
        self.entries.get(&hash).is_some_and(|entry| entry.segment == *segment)
    }

    /// Returns the segment's hash.
    fn find_or_compile(&mut self, segment: &Segment, device: &Device) -> Result<u64> {
        let hash = FxBuildHasher.hash_one(segment);
        if !self.has(hash, segment) {
            self.compile(hash, segment, device)?;
        }
        self.entries.entry(self.latest).and_modify(|latest| latest.next = hash);
        Ok(hash)
    }

    #[cold]
    fn compile(&mut self, hash: u64, segment: &Segment, device: &Device) -> Result<()> {
        let (plan, placements, banks) = super::plan(segment, device.preferences());
        let plan =
            CompiledPlan { executable: device.backend().compile(&plan)?, placements, banks, kernels: plan.steps.len() };
        self.remove(hash);
        while !self.entries.is_empty()
            && (self.entries.len() >= MAX_PLANS || self.nodes + segment.nodes.len() > MAX_CACHED_NODES)
        {
            self.evict();
        }
        self.misses += 1;
        self.nodes += segment.nodes.len();
        self.entries.insert(hash, Entry { segment: segment.clone(), plan: plan.into(), last_used: 0, next: hash });
        Ok(())
    }

    /// Drops the oldest few, since finding them takes a pass over all.
    fn evict(&mut self) {
        let mut ages: Vec<_> = self.entries.iter().map(|(&hash, entry)| (entry.last_used, hash)).collect();
        let last = ages.len() / EVICTED_SHARE;
        ages.select_nth_unstable(last);
        ages[..=last].iter().for_each(|&(_, hash)| self.remove(hash));
    }

    fn remove(&mut self, hash: u64) {
        self.nodes -= self.entries.remove(&hash).map_or(0, |entry| entry.segment.nodes.len());
    }
}
