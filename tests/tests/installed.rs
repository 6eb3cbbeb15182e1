//! A smoke test of every program. CI also runs it on the installed programs, through
//! `IB_TESTS_BIN`.

use std::process::Command;

use ib_tests::{Fabric, Host, View, tool};

#[test]
fn every_program_has_help_and_a_version() {
    let host = Host::new([]);
    for tool in ib_diags::tools::ALL {
        let command = tool.command();
        let name = command.get_name();
        host.ours(&format!("{name} --help")).assert_ok().assert_out(&[name, "--json"]);
        let version = host.ours(&format!("{name} --version"));
        version.assert_ok().assert_out(&[env!("CARGO_PKG_VERSION")]);
    }
}

#[test]
fn one_file_holds_every_drop_in_program() {
    let host = Host::new([]);
    let list = host.ours("ib-diags --help");
    for tool in ib_diags::tools::DROP_INS {
        let name = tool.command().get_name().to_owned();
        list.assert_ok().assert_out(&[&format!("  {name} ")]);
        let help = host.ours(&format!("ib-diags {name} --help"));
        assert_eq!(help.assert_ok().out, host.ours(&format!("{name} --help")).out);
    }
    host.ours("ib-diags ibstta").assert_failed(&["ibstta", "ibstat"]);
    host.ours("ib-diags").assert_failed(&["Usage"]);
    let full = std::fs::File::create("/dev/full").unwrap();
    let unwritten = Command::new(tool("ib-diags")).arg("--help").stdout(full).output().unwrap();
    assert_eq!(unwritten.status.code(), Some(255));
}

#[test]
fn the_programs_work_under_plain_ibsim() {
    let lab = Fabric::lab().bare();
    lab.same(View::Exact, "smpquery ni 10; saquery NR 5; ibportstate 5 1");
    lab.same(View::AnyOrder, "iblinkinfo");
    lab.ours("ibstat").assert_ok().assert_out(&["FDR10"]);
}
