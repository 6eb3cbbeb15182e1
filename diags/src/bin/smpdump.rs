//! `smpdump`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::smpdump::TOOL.main()
}
