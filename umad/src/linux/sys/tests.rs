//! The kernel's structures against the installed header, and the descriptor on a pipe.

use std::process::Command;
use std::time::{Duration, Instant};

use super::abi::{self, Header, RegReq, RegReq2};
use crate::{Address, AgentId, Error, Gid, Grh, Lid, Port, Registration, Rmpp, Sysfs};

/// Prints the bytes of each structure, filled in by name as the tests below fill theirs.
const PROGRAM: &str = r#"
#include <arpa/inet.h>
#include <rdma/ib_user_mad.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

static void dump(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) printf("%02x", ((const unsigned char *)bytes)[i]);
    puts("");
}

int main(void) {
    struct ib_user_mad_hdr h = { .id = 1, .status = 2, .timeout_ms = 3, .retries = 4, .length = 5,
        .qpn = htonl(0x060708), .qkey = htonl(0x090a0b0c), .lid = htons(0x0d0e), .sl = 15, .path_bits = 16,
        .grh_present = 1, .gid_index = 17, .hop_limit = 18, .traffic_class = 19,
        .flow_label = htonl(0x41516), .pkey_index = 0x1718 };
    inet_pton(AF_INET6, "fe80::2:c903:0:1001", h.gid);
    dump(&h, sizeof h);

    struct ib_user_mad_reg_req old = { .qpn = 1, .mgmt_class = 0x32, .mgmt_class_version = 2,
        .oui = { 0x00, 0x14, 0x05 }, .rmpp_version = 1 };
    struct ib_user_mad_reg_req2 new = { .qpn = 1, .mgmt_class = 0x32, .mgmt_class_version = 2,
        .oui = 0x1405, .rmpp_version = 1, .flags = IB_USER_MAD_USER_RMPP };
    int methods[] = { 1, 40, 70, 127 }, bits = 8 * sizeof(long);
    for (int i = 0; i < 4; i++) {
        old.method_mask[methods[i] / bits] |= 1ul << methods[i] % bits;
        new.method_mask[methods[i] / 64] |= 1ull << methods[i] % 64;
    }
    dump(&old, offsetof(struct ib_user_mad_reg_req, rmpp_version) + 1);
    dump(&new, sizeof new);
    printf("%x %x %x %zu %zu %d\n", (unsigned)IB_USER_MAD_REGISTER_AGENT, (unsigned)IB_USER_MAD_UNREGISTER_AGENT,
        (unsigned)IB_USER_MAD_REGISTER_AGENT2, sizeof old, sizeof(struct ib_user_mad_hdr_old), IB_USER_MAD_ABI_VERSION);
}
"#;

fn run_c_program() -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("abi.c"), PROGRAM).unwrap();
    // For another architecture, these variables name its compiler and its emulator.
    let line = "${IB_TESTS_CC:-cc} -include stddef.h abi.c && $IB_TESTS_EMULATOR ./a.out";
    let output = Command::new("sh").args(["-c", line]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The first `size` bytes of `value`, which must hold no padding.
fn hex<T>(value: &T, size: usize) -> String {
    assert!(size <= size_of::<T>());
    // SAFETY: the bytes are within `value`, and the callers stop before any padding.
    let bytes = unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast::<u8>(), size) };
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn structures_and_ioctls_match_the_installed_header() {
    let gid: Gid = "fe80::2:c903:0:1001".parse().unwrap();
    let grh = Grh { gid, gid_index: 17, hop_limit: 18, traffic_class: 19, flow_label: 0x41516 };
    let address = Address {
        lid: Lid(0x0d0e),
        qpn: 0x060708,
        qkey: 0x090a0b0c,
        sl: 15,
        path_bits: 16,
        pkey_index: 0x1718,
        grh: Some(grh),
    };
    let mut header = Header::new(&address);
    (header.id, header.status, header.timeout_ms, header.retries, header.length) = (1, 2, 3, 4, 5);
    let agent = Registration::new(0x32, 2).oui(0x1405).methods([1, 40, 70, 127]);

    let ours = format!(
        "{}\n{}\n{}\n{:x} {:x} {:x} {} {} {}\n",
        hex(&header.to_bytes(), Header::SIZE),
        hex(&RegReq::from(&agent.clone().rmpp(Rmpp::Kernel)), 27),
        hex(&RegReq2::from(&agent.rmpp(Rmpp::User)), size_of::<RegReq2>()),
        abi::REGISTER_AGENT,
        abi::UNREGISTER_AGENT,
        abi::REGISTER_AGENT2,
        size_of::<RegReq>(),
        Header::OLD_SIZE,
        abi::VERSION,
    );
    assert_eq!(ours, run_c_program());
    assert_eq!(Header::from_bytes(header.to_bytes()).address(), address);
}

#[test]
fn only_subnet_management_is_on_qp0() {
    let on_qp0: Vec<u8> =
        (0..=255).filter(|&class| abi::qpn(&Registration::new(class, 1)) == 0).collect();
    assert_eq!(on_qp0, [0x01, 0x81]);
}

/// A port whose node is a named pipe, so that it receives what it sends.
fn loopback() -> Port {
    let root = tempfile::tempdir().unwrap();
    let umad = root.path().join("class/infiniband_mad/umad0");
    std::fs::create_dir_all(root.path().join("class/infiniband/hca0/ports/1")).unwrap();
    std::fs::create_dir_all(&umad).unwrap();
    std::fs::write(umad.join("ibdev"), "hca0\n").unwrap();
    std::fs::write(umad.join("port"), "1\n").unwrap();
    assert!(Command::new("mkfifo").arg(root.path().join("umad0")).status().unwrap().success());
    let sysfs = Sysfs::at(&root).with_nodes_in(&root);
    Port::open(&sysfs.device("hca0").unwrap().port(1).unwrap()).unwrap()
}

fn send(port: &Port, to: Address, mad: &[u8]) -> Result<(), Error> {
    port.send(AgentId(3), &to, mad, Duration::ZERO, 0)
}

#[test]
fn what_the_header_cannot_carry_is_refused_and_not_sent() {
    let port = loopback();
    let good = Address::gsi(Lid(1), 0);
    let grh = Some(Grh { flow_label: 1 << 20, ..Grh::default() });
    for (to, size, cause) in [
        (Address { pkey_index: 1, ..good }, 256, "P_Key index"),
        (Address { sl: 16, ..good }, 256, "service level"),
        (Address { qpn: 1 << 24, ..good }, 256, "queue pair"),
        (Address { grh, ..good }, 256, "flow label"),
        (good, 35, "36 bytes"),
    ] {
        let error = send(&port, to, &vec![0; size]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(port.try_recv(), Ok(None));
}

#[test]
fn a_bad_registration_names_its_fault() {
    let mut port = loopback();
    let mut fault = |agent| port.register(&agent).unwrap_err().to_string();
    assert!(fault(Registration::new(4, 1).methods([0x81])).contains("response"));
    assert!(fault(Registration::new(0x30, 1).oui(1 << 24)).contains("24 bits"));
    // A pipe has no such ioctl. Linux says ENOTTY, and QEMU's emulation of Arm says ENOSYS.
    let refusal = fault(Registration::new(4, 1));
    let reasons = ["umad0: Inappropriate ioctl", "umad0: Function not implemented"];
    assert!(reasons.iter().any(|reason| refusal.contains(reason)), "{refusal}");
}

#[test]
fn wait_names_the_port_that_has_a_message() {
    let (quiet, busy) = (loopback(), loopback());
    assert_eq!(Port::wait(&[&quiet, &busy], Some(Duration::ZERO)), Ok(None));
    let (to, mad) = (Address::gsi(Lid(7), 2), [0xab; 300]);
    send(&busy, to, &mad).unwrap();
    assert_eq!(Port::wait(&[&quiet, &busy], None), Ok(Some(1)));
    let message = busy.recv(Some(Duration::MAX)).unwrap().unwrap();
    assert_eq!((message.agent(), message.address(), message.mad()), (AgentId(3), to, &mad[..]));
    assert!(Port::wait(&[], None).is_err());
}

#[test]
fn a_wait_is_not_cut_short_by_rounding_or_signals() {
    extern "C" fn ignore(_: libc::c_int) {}
    let port = loopback();
    let waiter = std::thread::spawn(move || {
        for timeout in [Duration::from_micros(900), Duration::from_millis(100)] {
            let start = Instant::now();
            assert_eq!(port.recv(Some(timeout)), Ok(None));
            assert!(start.elapsed() >= timeout);
        }
    });
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGUSR1, ignore as *const () as libc::sighandler_t) };
    while !waiter.is_finished() {
        let thread = std::os::unix::thread::JoinHandleExt::as_pthread_t(&waiter);
        // SAFETY: the thread is not yet joined, so its ID is valid.
        unsafe { libc::pthread_kill(thread, libc::SIGUSR1) };
        std::thread::sleep(Duration::from_millis(5));
    }
    waiter.join().unwrap();
}
