//! `ibqueryerrors`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibqueryerrors::TOOL.main()
}
