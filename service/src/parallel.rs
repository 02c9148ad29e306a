//! Does one job for each of many items, on threads that each have a child process.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};

use anyhow::{Result, ensure};
use spvtrip_worker::child::{Child, Setup};
use spvtrip_worker::stop::{Stop, Stopped};

#[derive(Clone, Copy)]
pub(crate) struct Jobs<'a> {
    pub count: usize,
    pub setup: &'a Setup,
    pub stop: &'a Stop,
}

impl Jobs<'_> {
    /// Hands each result to `take` as soon as those of the items before it have been.
    pub(crate) fn each<T: Send, R: Send>(
        self,
        items: Vec<T>,
        work: impl Fn(T, &mut Child) -> R + Sync,
        mut take: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let threads = self.count.min(items.len());
        let (queue, work) = (&Mutex::new(items.into_iter().enumerate()), &work);
        let (sender, results) = mpsc::channel();
        std::thread::scope(|scope| {
            for sender in vec![sender; threads] {
                scope.spawn(move || {
                    let mut child = Child::new(self.setup, self.stop);
                    std::iter::from_fn(|| queue.lock().unwrap().next())
                        .take_while(|_| !self.stop.is_raised())
                        .try_for_each(|(index, item)| {
                            sender.send((index, work(item, &mut child))).ok()
                        })
                });
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (index, result) in results {
                early.insert(index, result);
                while !self.stop.is_raised()
                    && let Some(result) = early.remove(&due)
                {
                    take(result).inspect_err(|_| self.stop.raise())?;
                    due += 1;
                }
            }
            ensure!(threads == 0 || !self.stop.is_raised(), Stopped);
            Ok(())
        })
    }

    /// The results in the items' order, or the first error.
    pub(crate) fn map<T: Send, R: Send>(
        self,
        items: Vec<T>,
        work: impl Fn(T, &mut Child) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut all = Vec::new();
        self.each(items, work, |result| result.map(|it| all.push(it)))?;
        Ok(all)
    }

    /// As [`Self::map`] if the work `needs_child`. Otherwise it is done on this thread, even after a signal.
    pub(crate) fn map_with_children_if<T: Send, R: Send>(
        self,
        items: Vec<T>,
        needs_child: bool,
        work: impl Fn(T, Option<&mut Child>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        match needs_child {
            true => self.map(items, |item, child| work(item, Some(child))),
            false => items.into_iter().map(|item| work(item, None)).collect(),
        }
    }
}
