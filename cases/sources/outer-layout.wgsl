// A buffer's type that is also a local variable's.
struct Pair {
  low: u32,
  high: u32,
}

@group(0) @binding(0) var<storage, read_write> pair: Pair;

fn twice(value: u32) -> u32 {
  return value + value;
}

@compute @workgroup_size(1)
fn main() {
  var copy = pair;
  copy.low = twice(copy.high);
  pair = copy;
}
