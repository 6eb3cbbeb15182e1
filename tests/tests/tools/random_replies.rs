//! The C tools and ours must print the same for the same random replies. The replies of ibsim and
//! OpenSM would leave most fields at zero.

use std::collections::HashMap;
use std::process::Command;

use fastrand::Rng;
use ib_mad::sa::*;
use ib_mad::smp::*;
use ib_mad::vendor::MlnxExtPortInfo;
use ib_mad::{Attribute, ClassPortInfo, Layout};
use ib_tests::fake::Fake;
use ib_tests::{Fabric, View, installed};

const ROUNDS: usize = 4;

/// The lab twice, as ibsim and as a fake, with the same payloads put into the replies of both.
struct Twins {
    lab: Fabric,
    replies: HashMap<(u8, u16), Vec<u8>>,
    rng: Rng,
}

impl Twins {
    fn new() -> Self {
        let lab = Fabric::lab();
        let source = lab.write("replies.c", include_str!("replies.c"));
        let mut gcc = Command::new(installed("gcc", "gcc"));
        gcc.args(["-shared", "-fPIC", "-o"]).args([lab.path("replies.so"), source]);
        assert!(gcc.arg("-libumad").status().unwrap().success());
        let (replies, rng) = (HashMap::new(), Rng::with_seed(3));
        Self { lab, replies, rng }
    }

    fn random<L: Layout>(&mut self) -> L {
        L::from_bytes(&[(); 256].map(|()| self.rng.u8(..))).unwrap()
    }

    fn reply(&mut self, class: u8, id: u16, value: &impl Layout) {
        let mut bytes = value.as_bytes().to_vec();
        bytes.resize(if class == 3 { bytes.len().next_multiple_of(8) } else { 64 }, 0);
        self.lab.write(&format!("reply-{class}-{id}"), &bytes);
        self.replies.insert((class, id), bytes);
    }

    /// Makes the replies for an attribute random, except for the fields that `tame` sets.
    fn with<A: Attribute>(&mut self, tame: impl FnOnce(&mut A, &mut Rng)) {
        let mut value = self.random();
        tame(&mut value, &mut self.rng);
        self.reply(A::CLASS.0, A::ID, &value);
    }

    fn any<A: Attribute>(&mut self) {
        self.with::<A>(|_, _| {});
    }

    fn same(&self, lines: &str) {
        let (fake, replies) = (Fake::lab(), self.replies.clone());
        fake.hook(move |request, network| {
            match replies.get(&(request.class() & 0x7f, request.attribute())) {
                Some(bytes) if request.is_smp() => request.reply(bytes),
                Some(bytes) => request.reply(bytes).edit_mad(|mad| {
                    mad[45] = (bytes.len() / 8) as u8;
                    mad.truncate(56 + bytes.len());
                }),
                None => network.answer(request),
            }
        });
        for line in lines.split(';').map(str::trim) {
            let script = format!("LD_PRELOAD=./replies.so:$LD_PRELOAD exec /usr/sbin/{line}");
            fake.ours(line).assert_same(View::Exact, &self.lab.run("sh", &["-c", &script]));
        }
    }
}

#[test]
fn sa_records() {
    let mut twins = Twins::new();
    for round in 0..ROUNDS {
        let capabilities: ClassPortInfo = twins.random();
        twins.reply(3, ClassPortInfo::ID, &capabilities);
        twins.with(|record: &mut NodeRecord, _| {
            let mut info = record.node_info();
            info.set_node_type(NodeType([1, 2, 3, 9][round]));
            record.set_node_info(info);
        });
        twins.with(|record: &mut PortInfoRecord, _| {
            record.set_port_info(before_xdr(record.port_info()))
        });
        twins.with(|record: &mut ServiceRecord, rng| {
            record.set_service_name([(); 64].map(|()| rng.u8(b' '..=b'~')));
        });
        twins.with(|record: &mut InformInfoRecord, _| {
            let mut info = record.inform_info();
            info.set_is_generic(round as u8 % 2);
            record.set_inform_info(info);
        });
        // The C tool knows ProxyJoin and the block's number only in OpenSM's form.
        twins.with(|record: &mut McMemberRecord, _| record.set_proxy_join(false));
        twins.with(|record: &mut PKeyTableRecord, rng| {
            record.set_block_num(u16::from(rng.u8(..)).to_be())
        });
        twins.with(|record: &mut VlArbitrationTableRecord, _| {
            // The C tool prints the reserved bits next to a VL as part of that VL.
            let mut block = record.table().block();
            block.iter_mut().step_by(2).for_each(|vl| *vl &= 0xf);
            record.set_table(block.into());
        });
        twins.any::<SlToVlMappingTableRecord>();
        twins.any::<GuidInfoRecord>();
        twins.any::<SwitchInfoRecord>();
        twins.any::<SmInfoRecord>();
        twins.any::<LinearForwardingTableRecord>();
        twins.any::<MulticastForwardingTableRecord>();
        twins.any::<LinkRecord>();
        twins.any::<PathRecord>();
        twins.same(
            "saquery; saquery -c; saquery PIR; saquery -K PIR; saquery -s; saquery SL2VL; saquery PKTR;
             saquery VLAR; saquery IIR; saquery -K IIR; saquery LR; saquery SR; saquery -K SR;
             saquery PR; saquery MCMR; saquery -g; saquery -m; saquery LFTR; saquery MFTR;
             saquery GIR; saquery SWIR; saquery -K SMIR; saquery -D",
        );
    }
}

/// Clears what infiniband-diags 44 has no name for.
fn before_xdr(mut info: PortInfo) -> PortInfo {
    info.set_link_speed_ext_active2(0);
    info.set_link_speed_ext_supported2(0);
    info.set_link_speed_ext_enabled2(0);
    let xdr = CapabilityMask2::EXTENDED_SPEEDS2 | CapabilityMask2::LINK_SPEED_XDR;
    info.set_capability_mask2(info.capability_mask2() - xdr);
    info
}

#[test]
fn subnet_management_attributes() {
    let mut twins = Twins::new();
    for round in 0..ROUNDS {
        twins.with(|info: &mut NodeInfo, rng| {
            info.set_node_type(NodeType::SWITCH);
            info.set_num_ports(rng.u8(1..20));
            info.set_partition_cap(rng.u16(..100));
            info.set_device_id([0xc738, 1][round % 2]);
        });
        twins.with(|info: &mut SwitchInfo, rng| info.set_partition_enforcement_cap(rng.u16(..100)));
        twins.with(|info: &mut PortInfo, rng| {
            *info = before_xdr(*info);
            info.set_port_state(PortState::INIT);
            info.set_vl_arbitration_low_cap(rng.u8(..=64));
            info.set_vl_arbitration_high_cap([0, 32, 33][round % 3]);
            info.set_capability_mask2(
                info.capability_mask2() | CapabilityMask2::PORT_INFO_EXTENDED,
            );
            let mut mask = info.capability_mask() | CapabilityMask::CAPABILITY_MASK2;
            mask.set(CapabilityMask::EXTENDED_SPEEDS, round < ROUNDS / 2);
            info.set_capability_mask(mask);
        });
        twins.with(|text: &mut NodeDescription, rng| {
            let mut bytes = text.node_string().map(|byte| byte.max(1));
            bytes[rng.usize(..64)] *= u8::from(round == 0);
            text.set_node_string(bytes);
        });
        // libibmad reads the last four fields from the wrong offsets, so all of those bytes get the
        // same value here.
        twins.with(|info: &mut PortInfoExtended, rng| {
            let mut bytes: [u8; 64] = (*info).into();
            bytes[12..24].fill(rng.u8(..));
            *info = bytes.into();
        });
        twins.any::<PKeyTable>();
        twins.any::<GuidInfo>();
        twins.any::<SlToVlMappingTable>();
        twins.any::<VlArbitrationTable>();
        twins.any::<MlnxExtPortInfo>();
        twins.same(
            "smpquery ni 10; smpquery nd 10; smpquery -K pi 10 1; smpquery pie 10 1; smpquery si 10;
             smpquery pkeys 10; smpquery pkeys 10 1; smpquery sl2vl 10 1; smpquery vlarb 10;
             smpquery vlarb 10 1; smpquery gi 10; smpquery mepi 10 1; ibportstate 10 1;
             ibportstate -K 10 0",
        );
    }
}
