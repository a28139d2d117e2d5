//! From a model to findings. Pure.
