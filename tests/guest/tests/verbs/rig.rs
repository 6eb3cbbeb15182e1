//! Helpers that create and connect the two ends of a test.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Once;
use std::time::Duration;

pub(crate) use ib_guest_tests::shell;
use ib_guest_tests::{DEVICES, debian};
use ib_verbs::*;

/// How long to wait for something that must happen.
pub(crate) const LONG: Option<Duration> = Some(Duration::from_secs(30));
/// How long to wait for something that must not happen.
pub(crate) const SHORT: Option<Duration> = Some(Duration::from_millis(100));

pub(crate) const CAPS: QpCaps = QpCaps {
    max_send_wr: 127,
    max_recv_wr: 127,
    max_send_sge: 4,
    max_recv_sge: 4,
    max_inline_data: 64,
};

pub(crate) struct End<T: Transport> {
    pub(crate) pd: ProtectionDomain,
    pub(crate) cq: CompletionQueue,
    pub(crate) qp: QueuePair<T>,
}

pub(crate) fn domain(device: usize) -> (ProtectionDomain, CompletionQueue) {
    let context = Context::open(DEVICES[device]).unwrap();
    (context.create_pd().unwrap(), context.create_cq(1024).unwrap())
}

impl<T: Transport> End<T> {
    /// An end in the state `Reset`.
    pub(crate) fn new(device: usize) -> Self {
        Self::on(Context::open(DEVICES[device]).unwrap(), QpBuilder::build)
    }

    pub(crate) fn on(
        context: Context,
        make: impl FnOnce(&QpBuilder) -> Result<QueuePair<T>>,
    ) -> Self {
        let (pd, cq) = (context.create_pd().unwrap(), context.create_cq(1024).unwrap());
        let qp = make(&pd.qp_builder(&cq, &cq).caps(CAPS)).unwrap();
        Self { pd, cq, qp }
    }

    pub(crate) fn buffer(&self, bytes: &[u8]) -> Buffer {
        let mut buffer = self.pd.buffer(bytes.len()).unwrap();
        buffer.copy_from_slice(bytes);
        buffer
    }

    pub(crate) fn receive(&mut self, id: u32, len: usize) {
        self.qp.post_recv(id, self.pd.buffer(len).unwrap()).unwrap();
    }

    /// Posts a request, and waits for its completion.
    #[track_caller]
    pub(crate) fn run(&mut self, request: SendRequest<'_, T>) -> Completion {
        self.qp.post_send(request).unwrap();
        next(&mut self.cq)
    }
}

/// Two connected ends, one on each device.
pub(crate) fn pair<T: Connected>() -> (End<T>, End<T>) {
    let (mut a, mut b) = (End::new(0), End::new(1));
    a.qp.connect_to(&mut b.qp).unwrap();
    (a, b)
}

#[track_caller]
pub(crate) fn next(cq: &mut CompletionQueue) -> Completion {
    cq.wait(LONG).unwrap().expect("a completion")
}

/// The next completion, which must be a success.
#[track_caller]
pub(crate) fn good(cq: &mut CompletionQueue) -> Completion {
    let completion = next(cq);
    completion.result().unwrap();
    completion
}

/// The bytes of the next completion, which must be a good receive.
#[track_caller]
pub(crate) fn message(cq: &mut CompletionQueue) -> Vec<u8> {
    let completion = good(cq);
    assert_eq!(completion.opcode(), Some(Opcode::Receive));
    completion.buffers().iter().flatten().copied().take(completion.byte_len()).collect()
}

/// What Soft-RoCE reports for a request that fails with `status` before it is sent.
///
/// Linux 6.1 reports that status. In 6.12, `rxe_requester` stores it and puts the queue pair in the
/// error state. `rxe_completer` then flushes the whole send queue, and `flush_send_wqe` does not
/// read the stored status, so the cause never leaves the kernel.
pub(crate) fn local_error(status: Status) -> Status {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    if release.starts_with("6.1.") { status } else { Status::Flushed }
}

#[track_caller]
pub(crate) fn assert_quiet(cq: &mut CompletionQueue) {
    let completion = cq.wait(SHORT).unwrap();
    assert!(completion.is_none(), "{completion:?}");
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(Some(start.elapsed()) < LONG);
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn contents(list: &SgList) -> Vec<&[u8]> {
    list.iter().collect()
}

pub(crate) fn copy_of(memory: &SharedMemory) -> Vec<u8> {
    let mut bytes = vec![0; memory.size()];
    memory.read(0, &mut bytes).unwrap();
    bytes
}

/// Waits for an event of this kind, and returns its source.
#[track_caller]
pub(crate) fn event(context: &Context, kind: EventKind) -> EventSource {
    let mut events = std::iter::from_fn(|| context.next_event(LONG).unwrap());
    events.find(|event| event.kind == kind).expect("an event").source
}

#[track_caller]
pub(crate) fn assert_kernel_is_calm() {
    // Other tests clear the log, so only a line of our own proves that the log was read.
    std::fs::write("/dev/kmsg", "reading the log\n").unwrap();
    let log = String::from_utf8(debian("dmesg").output().unwrap().stdout).unwrap();
    assert!(log.contains("reading the log") && !log.contains("Call Trace"), "{log}");
}

/// The devices and the addresses of a client and a server.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Network {
    pub(crate) devices: [&'static str; 2],
    pub(crate) addresses: [IpAddr; 2],
}

impl Network {
    pub(crate) const ROCE: Self = Self {
        devices: [DEVICES[1], DEVICES[0]],
        addresses: [
            IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2)),
            IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)),
        ],
    };

    /// The RoCE network and the iWARP network. The iWARP device stays until the guest shuts down,
    /// because librdmacm never closes a device. Test programs that list the devices run before this
    /// one.
    pub(crate) fn all() -> [Self; 2] {
        static IWARP: Once = Once::new();
        IWARP.call_once(|| {
            shell(
                "modprobe siw; ip link add warp0 up type veth peer name warp1; ip link set warp1 up
                ip address add 198.51.100.1/24 dev warp0; rdma link add siw0 type siw netdev warp0",
            )
        });
        [Self::ROCE, Self { devices: ["siw0"; 2], addresses: [[198, 51, 100, 1].into(); 2] }]
    }

    pub(crate) fn listen(self) -> cm::Listener {
        cm::Listener::bind((self.addresses[1], 0).into(), &cm::Config::default()).unwrap()
    }

    /// The configuration of a client on this network.
    pub(crate) fn config(self) -> cm::Config {
        let mut config = cm::Config::default();
        (config.source, config.type_of_service) = (Some((self.addresses[0], 0).into()), Some(32));
        config
    }

    pub(crate) fn route(self, server: SocketAddr) -> cm::Route {
        cm::Route::resolve(server, &self.config(), LONG).unwrap()
    }
}
