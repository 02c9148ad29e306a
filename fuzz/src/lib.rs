//! spvtrip's cargo-fuzz targets.
