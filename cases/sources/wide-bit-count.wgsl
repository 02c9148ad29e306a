// Vulkan counts the bits of 32-bit integers only, and naga writes OpBitCount for any width.
@group(0) @binding(0) var<storage, read_write> wide: u64;
@group(0) @binding(1) var<storage, read_write> narrow: u32;

fn twice(value: u32) -> u32 {
  return value + value;
}

@compute @workgroup_size(1)
fn main() {
  narrow = twice(narrow);
  if narrow > 4 {
    wide = countOneBits(wide);
  }
}
