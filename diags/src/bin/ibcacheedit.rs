//! `ibcacheedit`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibcacheedit::TOOL.main()
}
