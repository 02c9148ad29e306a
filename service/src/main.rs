//! The `spvtrip` binary.

fn main() -> std::process::ExitCode {
    spvtrip::main()
}
