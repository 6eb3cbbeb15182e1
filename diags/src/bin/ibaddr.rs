//! `ibaddr`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibaddr::TOOL.main()
}
