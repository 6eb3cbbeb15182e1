//! What the drop-in tools and `ibfabric` share, such as options, names and output files.

mod capture;
mod lying_nodes;
mod names;
mod options;
mod output_files;
mod structure;
