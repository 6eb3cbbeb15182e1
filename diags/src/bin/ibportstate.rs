//! `ibportstate`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibportstate::TOOL.main()
}
