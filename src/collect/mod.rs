//! Discovery and sweeps: from a fabric to its model.
