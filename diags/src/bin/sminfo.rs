//! `sminfo`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::sminfo::TOOL.main()
}
