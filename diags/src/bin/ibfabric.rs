//! `ibfabric`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibfabric::TOOL.main()
}
