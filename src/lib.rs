mod model;
mod transport;
mod wire;
