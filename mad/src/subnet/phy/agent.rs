//! The sweep of one node: which request to send next, and how to handle each answer.

use std::collections::VecDeque;

use ib_umad::Lid;

use super::question::{CHIP, Page, Question};
use super::{Detail, Fan, NodeReading, PortReading, lanes, planes};
use crate::requests::error::Failure;
use crate::requests::reply::Reply;
use crate::subnet::fabric::{Node, Port};
use crate::wire::header::Status;
use crate::wire::vendor::GeneralInfo;
use crate::wire::vendor::register::{Fans, LinkStatus, PortIndex, PortMapping, Register, Trouble};

/// The bit of GeneralInfo's capabilities that offers registers to a Get.
const HAS_REGISTERS: u32 = 1 << 20;
/// NVIDIA's status for a register that the firmware lacks.
const NO_SUCH_REGISTER: Status = Status(0x14);
/// A chip has up to two numbers for each port, and the smallest switches leave many unused.
const MIN_CHIP_PORTS: u8 = 128;

#[derive(Debug)]
pub(super) struct Agent {
    reading: NodeReading,
    ports: Vec<PortTask>,
    lid: Lid,
    is_switch: bool,
    detail: Detail,
    /// Where the search for the ports' numbers in the chip ends.
    last_chip_port: u8,
    due: VecDeque<Question>,
    /// Whether the lanes and cages are still to be asked for, once the modules have been read.
    has_second_round: bool,
    /// The registers that the firmware does not support, which are not requested again.
    lacking: Vec<&'static str>,
}

#[derive(Debug)]
struct PortTask {
    reading: PortReading,
    /// Each port of an adapter has its own.
    lid: Lid,
    index: PortIndex,
    /// The lanes of its link, or 0 if it has none.
    width: u8,
    /// Whether the link is up according to PortInfo.
    is_up: bool,
    may_have_gone_down: bool,
    needs_lanes: bool,
    /// Its number in the chip is needed, and has not been found yet.
    is_sought: bool,
}

/// Why an answer is of no use.
enum Miss {
    Refused(Status),
    /// It is about another register, port or fan.
    Stray,
}

/// The device is silent, or stays busy, so each further request would cost another wait.
pub(super) struct Unresponsive;

impl Agent {
    /// The agent of a node that answers at `lid`, with the ports to read and their LIDs.
    pub(super) fn new(node: Node<'_>, lid: Lid, ports: &[(Port<'_>, Lid)], detail: Detail) -> Self {
        let is_up = |port: Port<'_>| port.info().is_some_and(|info| info.is_link_up());
        let task = |&(port, lid): &(Port<'_>, Lid)| PortTask {
            reading: PortReading::new(port.id()),
            lid,
            index: index(port),
            width: port.width().filter(|_| is_up(port)).map_or(0, |width| width.lanes()),
            is_up: is_up(port),
            may_have_gone_down: detail == Detail::Full,
            needs_lanes: false,
            is_sought: false,
        };
        Self {
            reading: NodeReading::new(node.id()),
            ports: ports.iter().map(task).collect(),
            lid,
            is_switch: node.is_switch(),
            detail,
            last_chip_port: node.info().num_ports().saturating_mul(2).max(MIN_CHIP_PORTS),
            due: [Question::General].into(),
            has_second_round: false,
            lacking: Vec::new(),
        }
    }

    pub(super) fn ask_only_for_cages(&mut self) {
        self.ports.iter_mut().for_each(|port| port.is_sought = true);
        self.due = [Question::Mapping(1)].into();
    }

    /// Also reads why the link last went down, for the ports that pass `wanted`.
    pub(super) fn ask_for_history(&mut self, wanted: impl Fn(&PortReading) -> bool) {
        for port in &mut self.ports {
            port.may_have_gone_down |= wanted(&port.reading);
        }
    }

    pub(super) fn next(&mut self) -> Option<(Question, Lid)> {
        loop {
            if self.due.is_empty() && std::mem::take(&mut self.has_second_round) {
                self.ask_for_lanes_and_cages();
            }
            let question = self.due.pop_front()?;
            if !self.lacking.contains(&question.subject()) {
                let port = question.port().map(|port| self.port(port).lid);
                return Some((question, port.unwrap_or(self.lid)));
            }
        }
    }

    pub(super) fn give_up(&mut self, reason: &str) {
        self.due.clear();
        self.has_second_round = false;
        note(&mut self.reading.gap, reason);
    }

    pub(super) fn handle(
        &mut self,
        question: Question,
        reply: Result<Reply, Failure>,
    ) -> Result<(), Unresponsive> {
        let subject = question.subject();
        let outcome = match reply {
            Ok(reply) => self.keep(question, &reply),
            Err(failure) => match failure.status().filter(|status| !status.is_busy()) {
                Some(status) => Err(Miss::Refused(status)),
                None => {
                    let is_mute = failure.is_timeout() && question == Question::General;
                    let hint = if is_mute { "; a wrong VS_Key looks the same" } else { "" };
                    self.give_up(&format!("{}{hint}", failure.without_destination()));
                    self.reading.is_unresponsive = true;
                    return Err(Unresponsive);
                }
            },
        };
        let reason = match outcome {
            Err(Miss::Refused(status)) if status.is_unsupported() || status == NO_SUCH_REGISTER => {
                self.lacking.push(subject);
                note(&mut self.reading.gap, &format!("the firmware does not offer {subject}"));
                return Ok(());
            }
            // Not every number is a port of the chip.
            _ if matches!(question, Question::Mapping(_)) => None,
            Ok(()) => None,
            Err(Miss::Refused(status)) => {
                Some(format!("{subject} was refused with status {status}"))
            }
            Err(Miss::Stray) => {
                Some(format!("the device answered a different question when asked for {subject}"))
            }
        };
        match (question, question.port(), reason) {
            (Question::Mapping(chip_port), ..) => self.map_after(chip_port),
            (_, Some(port), Some(reason)) => note(&mut self.port(port).reading.gap, &reason),
            (_, None, Some(reason)) => note(&mut self.reading.gap, &reason),
            (.., None) => {}
        }
        Ok(())
    }

    fn keep(&mut self, question: Question, reply: &Reply) -> Result<(), Miss> {
        match question {
            Question::General => self.start(reply.attribute()),
            Question::Hardware => self.reading.hardware = Some(read(reply, ())?),
            Question::Product => self.reading.product = Some(read(reply, ())?),
            Question::Temperature => self.reading.temperature = Some(read(reply, CHIP)?),
            Question::Fans => {
                let numbers = || Ok(read::<Fans>(reply, ())?.numbers());
                let fan = |number| Fan { number, speed: None, limits: None };
                self.reading.fans = Some(numbers()?.map(fan).collect());
                let ask = |fan| [Question::FanSpeed(fan), Question::FanLimits(fan)];
                self.ask_next(numbers()?.flat_map(ask));
            }
            Question::FanSpeed(fan) => self.fan(fan).speed = Some(read(reply, fan)?),
            Question::FanLimits(fan) => self.fan(fan).limits = Some(read(reply, fan)?),
            Question::Power => self.reading.power = Some(Box::new(read(reply, ())?)),
            Question::Pcie => self.reading.pcie = Some(read(reply, ())?),
            Question::Mapping(chip_port) => {
                let number = read::<PortMapping>(reply, chip_port)?.port();
                let mut sought = self.ports.iter_mut().filter(|task| task.is_sought);
                if let Some(task) =
                    sought.find(|task| number == u16::from(task.reading.port.number))
                {
                    task.is_sought = false;
                    let (port, in_chip) = (task.index, PortIndex::Chip(chip_port));
                    self.due.push_back(Question::Cage { chip_port, port });
                    self.due.extend(task.needs_lanes.then_some(Question::Lanes { in_chip, port }));
                }
            }
            Question::Lanes { in_chip, port } => {
                self.port(port).reading.lanes = Some(read(reply, in_chip)?)
            }
            Question::Cage { chip_port, port } => {
                self.port(port).reading.cage = Some(read(reply, chip_port)?)
            }
            Question::Port(port, page) => self.keep_page(port, page, reply)?,
        }
        Ok(())
    }

    fn keep_page(&mut self, index: PortIndex, page: Page, reply: &Reply) -> Result<(), Miss> {
        let detail = self.detail;
        let PortTask { reading, is_up, may_have_gone_down, .. } = self.port(index);
        let mut next = Vec::new();
        match page {
            Page::Status => {
                match reading.status.insert(read::<LinkStatus>(reply, index)?).is_up() {
                    says_up if says_up != *is_up => reading.gap = Some(contradiction(*is_up)),
                    true => {
                        next.extend([Page::Errors, Page::Module]);
                        next.extend(may_have_gone_down.then_some(Page::LastDown));
                        next.extend((detail == Detail::Full).then_some(Page::Bins));
                    }
                    false => next.extend([Page::Trouble, Page::LastDown]),
                }
            }
            Page::Trouble => {
                let trouble = reading.trouble.insert(Box::new(read::<Trouble>(reply, index)?));
                next.extend((!trouble.is_unplugged()).then_some(Page::Module));
            }
            Page::Bins => {
                let bins = reading.bins.insert(Box::new(read(reply, index)?));
                next.extend((bins.kind() != 0).then_some(Page::Histogram));
            }
            Page::Errors => reading.errors = Some(read(reply, index)?),
            Page::Module => reading.module = Some(read(reply, index)?),
            Page::LastDown => reading.last_down = Some(read(reply, index)?),
            Page::Histogram => reading.histogram = Some(Box::new(read(reply, index)?)),
        }
        self.ask_next(next.into_iter().map(|page| Question::Port(index, page)));
        Ok(())
    }

    fn start(&mut self, general: GeneralInfo) {
        self.reading.general = Some(general);
        if general.capabilities() & HAS_REGISTERS == 0 {
            return self.give_up("its firmware offers no registers to a Get");
        }
        self.due.extend([Question::Hardware, Question::Product]);
        match self.is_switch {
            true => self.due.extend([Question::Temperature, Question::Fans, Question::Power]),
            false => self.due.push_back(Question::Pcie),
        }
        self.due.extend(self.ports.iter().map(|port| Question::Port(port.index, Page::Status)));
        self.has_second_round = true;
    }

    /// On a switch, lanes and cages are indexed by the chip's own port number, which takes about
    /// two requests per port to find. A brief sweep therefore asks only where a check needs the
    /// lanes.
    fn ask_for_lanes_and_cages(&mut self) {
        let is_full = self.detail == Detail::Full;
        for at in 0..self.ports.len() {
            let PortTask { reading, is_up, .. } = &self.ports[at];
            let all = self.ports.iter().map(|port| (&port.reading, port.width));
            let needs_lanes = *is_up
                && reading.module.is_some()
                && (is_full || lanes::need_mapping(reading, all));
            let task = &mut self.ports[at];
            task.needs_lanes = needs_lanes;
            task.is_sought = self.is_switch && (is_full || needs_lanes);
            if needs_lanes && !self.is_switch {
                self.due.push_back(Question::Lanes { in_chip: task.index, port: task.index });
            }
        }
        self.map_after(0);
    }

    /// Requests the mapping of the next chip port, if any port's chip number is still unknown.
    fn map_after(&mut self, chip_port: u8) {
        if chip_port < self.last_chip_port && self.ports.iter().any(|port| port.is_sought) {
            self.due.push_back(Question::Mapping(chip_port + 1));
        }
    }

    fn ask_next(&mut self, questions: impl DoubleEndedIterator<Item = Question>) {
        questions.rev().for_each(|question| self.due.push_front(question));
    }

    fn port(&mut self, index: PortIndex) -> &mut PortTask {
        let port = self.ports.iter_mut().find(|port| port.index == index);
        port.expect("only listed ports are asked about")
    }

    fn fan(&mut self, number: u8) -> &mut Fan {
        let fan = self.reading.fans.iter_mut().flatten().find(|fan| fan.number == number);
        fan.expect("only listed fans are asked about")
    }

    /// Returns the readings. If one port's register contradicts PortInfo, that link may simply have
    /// changed since discovery. If several do, the firmware may number its ports differently, so
    /// the readings of the other ports are discarded too.
    pub(super) fn finish(self) -> (NodeReading, impl Iterator<Item = PortReading>) {
        let contradicts =
            |port: &PortTask| port.reading.status.is_some_and(|own| own.is_up() != port.is_up);
        let doubts = self.ports.iter().filter(|port| contradicts(port)).count();
        let trusted = move |port: PortTask| match doubts < 2 || contradicts(&port) {
            true => port.reading,
            false => PortReading {
                cage: port.reading.cage,
                gap: Some(format!(
                    "the registers of {doubts} other ports contradict PortInfo, so the firmware \
                     may number its ports in another way"
                )),
                ..PortReading::new(port.reading.port)
            },
        };
        (self.reading, self.ports.into_iter().map(trusted))
    }
}

/// An adapter's two numberings are the same, and NVIDIA's own tools use the chip's. Each adapter
/// node is one port of its card, whatever its number of planes. A switch has no index for planes.
fn index(port: Port<'_>) -> PortIndex {
    match planes::of_adapter(port) {
        Some(plane) => PortIndex::Plane { port: 1, plane },
        None if port.node().is_switch() => PortIndex::InfiniBand(port.number()),
        None => PortIndex::Chip(port.number()),
    }
}

fn read<R: Register>(reply: &Reply, index: R::Index) -> Result<R, Miss> {
    reply.register::<R>().ok().filter(|register| register.is_for(index)).ok_or(Miss::Stray)
}

fn contradiction(is_up_by_port_info: bool) -> String {
    let (info, register) = if is_up_by_port_info { ("up", "down") } else { ("down", "up") };
    format!("the register says that the link is {register}, which contradicts PortInfo's {info}")
}

/// Appends a reason to a gap, unless the gap already has that reason.
fn note(gap: &mut Option<String>, reason: &str) {
    match gap {
        Some(gap) if gap.contains(reason) => {}
        Some(gap) => *gap += &format!("; {reason}"),
        None => *gap = Some(reason.into()),
    }
}
