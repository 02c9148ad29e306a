//! Tests of the generator through its public interface, with SPIRV-Tools as the judge.

mod bytes;
mod features;
mod reach;
mod released;
mod shapes;
mod validator;
mod validity;
