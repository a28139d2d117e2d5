mod model;
mod sys;
mod transport;
mod wire;
