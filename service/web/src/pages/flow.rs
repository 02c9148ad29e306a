//! A picture of each function's control flow, laid out in layers.
//!
//! A block goes one layer below the lowest that leads to it. An edge that skips layers takes a slot
//! in each, so it never crosses a block. An edge that goes back runs in a lane on the right.

use maud::{Markup, html};
use spvtrip_codec::cfg::Cfg;
use spvtrip_codec::{Block, Flow, Function, Id, Merge, deserialize};

/// Larger pictures cannot be read.
const MAX_BLOCKS: usize = 60;
const MAX_FUNCTIONS: usize = 6;
const BOX: (i32, i32) = (132, 44);
const GAP: (i32, i32) = (18, 38);
const TITLE: i32 = 30;
const LANE: i32 = 14;

/// `None` if the module has no function that can be drawn.
pub(crate) fn flow(words: &[u32]) -> Option<Markup> {
    let module = deserialize(words).ok()?;
    let drawable = module
        .functions
        .iter()
        .filter(|function| (1..=MAX_BLOCKS).contains(&function.blocks.len()));
    let layouts: Vec<Layout> = drawable.take(MAX_FUNCTIONS).map(Layout::new).collect();
    let height = layouts.iter().map(Layout::height).max()?;
    let width = layouts
        .iter()
        .map(|layout| layout.width() + 32)
        .sum::<i32>()
        - 30;
    let starts = layouts.iter().scan(1, |x, layout| {
        Some(std::mem::replace(x, *x + layout.width() + 32))
    });
    Some(html! {
        svg.flow xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            role="img" aria-label="Control flow" font-family="monospace" font-size="11" fill="currentColor" text-anchor="middle" {
            marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="7" markerHeight="7" orient="auto" {
                path d="M0,0.5L8,4L0,7.5z" {}
            }
            @for (layout, x) in layouts.iter().zip(starts) { g transform={ "translate(" (x) ")" } { (layout.draw()) } }
        }
    })
}

/// A block, or a place where an edge passes through a layer.
struct Slot {
    layer: usize,
    width: i32,
    /// Of its centre.
    x: i32,
    /// The slots in the layer above that lead to it, and which of their edges does.
    above: Vec<(usize, usize)>,
}

struct Edge {
    label: String,
    /// The slots on its way, ends included.
    route: Vec<usize>,
    goes_back: bool,
}

struct Layout<'a> {
    function: &'a Function,
    /// The blocks come first, in their order.
    slots: Vec<Slot>,
    edges: Vec<Edge>,
    /// Of the widest layer.
    span: i32,
}

impl<'a> Layout<'a> {
    fn new(function: &'a Function) -> Self {
        let cfg = Cfg::new(function);
        let layers = layers(&cfg);
        let slot = |layer, width| Slot {
            layer,
            width,
            x: 0,
            above: Vec::new(),
        };
        let mut slots: Vec<Slot> = layers.iter().map(|&layer| slot(layer, BOX.0)).collect();
        let mut edges = Vec::new();
        for (from, block) in function.blocks.iter().enumerate() {
            for (nth, &to) in cfg.branches().successors(from).iter().enumerate() {
                let goes_back = layers[to] <= layers[from];
                let mut route = vec![from];
                for layer in layers[from] + 1..layers[to] {
                    route.push(slots.len());
                    slots.push(slot(layer, 8));
                }
                route.push(to);
                for hop in route.windows(2).filter(|_| !goes_back) {
                    slots[hop[1]].above.push((hop[0], nth));
                }
                edges.push(Edge {
                    label: condition(block, function.blocks[to].label),
                    route,
                    goes_back,
                });
            }
        }
        let span = arrange(&mut slots);
        Self {
            function,
            slots,
            edges,
            span,
        }
    }

    fn width(&self) -> i32 {
        self.span + LANE * self.edges.iter().filter(|edge| edge.goes_back).count() as i32 + 2
    }

    fn height(&self) -> i32 {
        self.slots
            .iter()
            .map(|slot| top(slot) + BOX.1 + GAP.1 / 2)
            .max()
            .unwrap_or(0)
    }

    fn draw(&self) -> Markup {
        let mut lane = self.span;
        html! {
            text x=(self.span / 2) y="12" font-weight="bold" { "function " (self.function.id) }
            @for edge in &self.edges {
                @let (path, (x, y)) = if edge.goes_back { lane += LANE; self.back(edge, lane) } else { self.forward(edge) };
                path.edge d=(path) fill="none" stroke="currentColor" marker-end="url(#arrow)" {}
                @if !edge.label.is_empty() { text.condition x=(x) y=(y) { (edge.label) } }
            }
            @for (block, slot) in self.function.blocks.iter().zip(&self.slots) {
                @let (kind, words) = role(block);
                rect class=(kind) x=(slot.x - BOX.0 / 2) y=(top(slot)) width=(BOX.0) height=(BOX.1) rx="7" fill="none" stroke="currentColor" {}
                text x=(slot.x) y=(top(slot) + 18) font-weight="bold" {
                    (block.label)
                    @if !block.params.is_empty() { " (" (block.params.len()) " phi)" }
                }
                text.role x=(slot.x) y=(top(slot) + 34) { (words) }
            }
        }
    }

    /// An edge's path, and the place for its label.
    fn forward(&self, edge: &Edge) -> (String, (i32, i32)) {
        let slot = |index: usize| &self.slots[edge.route[index]];
        // Edges leave and reach a block on the side that faces their other end.
        let port = |own: &Slot, other: &Slot| {
            own.x
                + ((other.x - own.x) / 3)
                    .clamp(8 - own.width.max(16) / 2, own.width.max(16) / 2 - 8)
        };
        let (mut x, mut y) = (port(slot(0), slot(1)), top(slot(0)) + BOX.1);
        let mut path = format!("M{x},{y}");
        let label = ((x + port(slot(1), slot(0))) / 2, y + GAP.1 / 2 + 3);
        for hop in 1..edge.route.len() {
            let (to, middle) = (port(slot(hop), slot(hop - 1)), y + GAP.1 / 2);
            path += &format!(
                "C{x},{middle} {to},{} {to},{}",
                middle - 6,
                top(slot(hop)) - 1
            );
            (x, y) = (to, top(slot(hop)) + BOX.1);
            if hop + 1 < edge.route.len() {
                path += &format!("V{y}");
            }
        }
        (path, label)
    }

    fn back(&self, edge: &Edge, lane: i32) -> (String, (i32, i32)) {
        let (from, to) = (&self.slots[edge.route[0]], &self.slots[edge.route[1]]);
        let side = BOX.0 / 2 - 12;
        let (x, y) = (from.x + side, top(from) + BOX.1);
        let path = format!(
            "M{x},{y}v4q0,6 6,6H{}q6,0 6,-6V{}q0,-6 -6,-6H{}q-6,0 -6,6v9",
            lane - 6,
            top(to) - 10,
            to.x + side + 6
        );
        (path, (x, y + 22))
    }
}

fn top(slot: &Slot) -> i32 {
    TITLE + 6 + slot.layer as i32 * (BOX.1 + GAP.1)
}

/// Each block's layer: the longest way to it, by the edges that do not close a cycle.
fn layers(cfg: &Cfg) -> Vec<usize> {
    let graph = cfg.structural();
    let mut seen = vec![false; graph.nodes()];
    let mut order = Vec::new();
    for root in 0..graph.nodes() {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let mut stack = vec![root];
        while let Some(&node) = stack.last() {
            match graph.successors(node).iter().find(|&&next| !seen[next]) {
                Some(&next) => {
                    seen[next] = true;
                    stack.push(next);
                }
                None => order.extend(stack.pop()),
            }
        }
    }
    order.reverse();
    let mut layers = vec![0; graph.nodes()];
    for (position, &node) in order.iter().enumerate() {
        for &next in graph
            .successors(node)
            .iter()
            .filter(|next| order[position + 1..].contains(next))
        {
            layers[next] = layers[next].max(layers[node] + 1);
        }
    }
    layers
}

/// Orders each layer by where its edges come from, and centres it. Gives the width of the widest.
fn arrange(slots: &mut [Slot]) -> i32 {
    let mut rows = vec![Vec::new(); slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(0)];
    for (index, slot) in slots.iter().enumerate() {
        rows[slot.layer].push(index);
    }
    let widths: Vec<i32> = rows
        .iter()
        .map(|row| {
            row.iter()
                .map(|&index| slots[index].width + GAP.0)
                .sum::<i32>()
                - GAP.0
        })
        .collect();
    let span = widths.iter().copied().max().unwrap_or(0);
    for (row, width) in rows.iter_mut().zip(widths) {
        row.sort_by_key(|&index| {
            let above = &slots[index].above;
            let sum: i32 = above
                .iter()
                .map(|&(slot, nth)| slots[slot].x + nth as i32)
                .sum();
            sum.checked_div(above.len() as i32)
                .unwrap_or(if index == 0 { 0 } else { i32::MAX })
        });
        let mut x = (span - width) / 2;
        for &index in &*row {
            slots[index].x = x + slots[index].width / 2;
            x += slots[index].width + GAP.0;
        }
    }
    span
}

/// When a block branches to `target`.
fn condition(block: &Block, target: Id) -> String {
    match &block.terminator.flow {
        Flow::Conditional {
            then, otherwise, ..
        } if then == otherwise => "either".into(),
        Flow::Conditional { then, .. } => (*then == target).to_string(),
        Flow::Switch { default, .. } if *default == target => "default".into(),
        Flow::Switch { .. } => "case".into(),
        _ => String::new(),
    }
}

/// A block's class in the style sheet, and what it does.
fn role(block: &Block) -> (&'static str, String) {
    match (&block.terminator.merge, &block.terminator.flow) {
        (Some(merge @ Merge::Loop { .. }), _) => ("loop", format!("loop, merge {}", merge.block())),
        (Some(merge), Flow::Switch { .. }) => {
            ("selection", format!("switch, merge {}", merge.block()))
        }
        (Some(merge), _) => ("selection", format!("if, merge {}", merge.block())),
        (None, Flow::Return | Flow::ReturnValue(_)) => ("exit", "return".into()),
        (None, Flow::Unreachable) => ("exit", "unreachable".into()),
        (None, Flow::Abort { .. }) => ("exit", "abort".into()),
        (None, _) => (
            "plain",
            super::widgets::counted(block.body.len() as i64 + 1, "instruction"),
        ),
    }
}
