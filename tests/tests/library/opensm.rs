//! Setting and deleting records, and hearing of traps, with OpenSM as the SA.

use std::time::Duration;

use ib_mad::engine::{Packet, Transmit};
use ib_mad::notice::{Details, TrapNumber};
use ib_mad::sa::{InformInfo, InformInfoRecord, McMemberRecord, Query, ServiceRecord};
use ib_mad::serve::{Incoming, Response, Service, Subscription};
use ib_mad::smp::{SmInfo, SmState};
use ib_mad::{Class, Client, Error, Gid, LocalPort, Method, SendError, Transport, UmadTransport};
use ib_tests::{Fabric, example, inside};
use ib_umad::{IsSm, Sysfs};

const GROUP: &str = "ff12:4321:ffff::77";

/// A member record with all the fields that the SA needs to create the group.
fn founder(client: &Client) -> Query<McMemberRecord> {
    let mut member = Query::<McMemberRecord>::new();
    member.set_mgid(GROUP.parse().unwrap()).set_port_gid(client.local().unwrap().gid);
    *member
        .set_join_state(1)
        .set_q_key(0x1234)
        .set_p_key(0xffff)
        .set_sl(0)
        .set_flow_label(0)
        .set_tclass(0)
}

#[test]
fn a_group_is_joined_and_left_and_a_service_registered_and_removed() {
    inside(Fabric::lab, || {
        let mut client = Client::open(None, None).unwrap();
        let (member, own) = (founder(&client), client.local().unwrap().gid);
        let group = *Query::<McMemberRecord>::new().set_mgid(GROUP.parse().unwrap());
        let joined = client.sa_set(&member).unwrap();
        assert!(joined.mlid().0 > 0xc000 && joined.port_gid() == own, "{joined:?}");
        assert_eq!(client.sa_record(&group).unwrap().unwrap().q_key(), 0x1234);
        client.sa_delete(&member).unwrap();
        assert_eq!(client.sa_record(&group).unwrap(), None);
        assert!(
            client.sa_delete(&member).unwrap_err().to_string().starts_with("Delete McMemberRecord")
        );
        let error = client.sa_set(group.clone().set_port_gid(own).set_join_state(1)).unwrap_err();
        assert!(error.to_string().contains("too few components"), "{error}");

        let mut service = Query::<ServiceRecord>::new();
        service.set_service_id(0x77).set_service_gid(own).set_service_p_key(0xffff);
        client.sa_set(service.clone().set_service_lease(600).set_service_name([b'n'; 64])).unwrap();
        let found = client.sa_table(Query::<ServiceRecord>::new().set_service_id(0x77)).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|record| record.service_name()[0])), [b'n']);
        client.sa_delete(&service).unwrap();
        assert!(client.sa_table(&Query::<ServiceRecord>::new()).unwrap().is_empty());
    });
}

/// ibsim passes requests only to a client that claims to be an SM, and OpenSM then asks that client
/// for its SMInfo. This transport answers that its SM is not active.
struct IdleManager(UmadTransport);

impl Transport for IdleManager {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        self.0.send(transmit)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        let packet = self.0.recv(timeout)?;
        if let Some(Packet::Mad { from, mad }) = &packet
            && let Some(request) = Incoming::new(*from, mad.clone())
            && let Ok(mut info) = request.attribute::<SmInfo>()
        {
            info.set_guid(self.local()?.gid.guid());
            info.set_sm_state(SmState::NOT_ACTIVE);
            self.0.respond(&request.reply(&info)).unwrap();
        }
        Ok(packet)
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.0.local()
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        let smps =
            [Class::SUBN_DIRECTED, Class::SUBN].map(|class| Service::new(class, [Method::GET]));
        self.0.listen(&[&smps, services].concat())
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.0.respond(response)
    }
}

#[test]
fn opensm_reports_a_new_group_to_a_subscriber() {
    let place = || Fabric::lab().at("gpu04").bare();
    inside(place, || {
        let port = Sysfs::new().select(None, None).unwrap();
        let transport = IdleManager(UmadTransport::new(port.clone()));
        let wish = InformInfo::for_trap(TrapNumber::GROUP_CREATED);
        let mut traps = Subscription::new(Client::new(transport), [wish]).unwrap();
        // Claim the port only now, because ibsim's library crashes on a request that arrives before
        // there is a listener.
        let _claim = IsSm::claim(port.smi()).unwrap();
        let record = traps.client().sa_record(&Query::<InformInfoRecord>::new()).unwrap().unwrap();
        assert_eq!(record.inform_info().trap_number(), 66);

        let member = founder(traps.client());
        traps.client().sa_set(&member).unwrap();
        let notice = traps.recv(Some(Duration::from_secs(60))).unwrap().unwrap();
        assert_eq!(notice.details(), Some(Details::Gid(GROUP.parse::<Gid>().unwrap())));
        assert_eq!(notice.issuer_lid(), traps.client().local().unwrap().sm_lid);
    });
}

#[test]
fn the_example_subscribes_and_leaves_no_subscription() {
    let lab = Fabric::lab();
    assert_eq!(lab.run(example("traps"), &["0"]).assert_ok().wire.sets, 2);
    assert_eq!(lab.theirs("saquery IIR").assert_ok().out, "");
    lab.stop_sm();
    lab.virtual_clock().run(example("traps"), &["0"]).assert_failed(&["InformInfo"]);
}
