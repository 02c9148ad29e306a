//! Tests of the generator through its public interface, with SPIRV-Tools as the judge.

mod bytes;
mod debug_info;
mod extensions;
mod features;
mod idioms;
mod reach;
mod released;
mod shapes;
mod validator;
mod validity;
