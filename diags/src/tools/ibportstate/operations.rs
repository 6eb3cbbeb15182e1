//! The words after the port number.

use anyhow::{Context as _, Result, bail, ensure};
use ib_mad::smp::change::{Action, PortChange, Setting};
use ib_mad::smp::{Mtu, VirtualLanes};

use crate::cli::{self, number};

/// In `espeed`, the bits from this one up belong to LinkSpeedExtEnabled2.
const EXT2_SHIFT: u8 = 5;

#[derive(Default)]
pub(super) struct Operations {
    pub(super) change: PortChange,
    /// `on`: the action is only for a disabled port.
    pub(super) if_disabled: bool,
}

impl Operations {
    pub(super) fn parse(words: &[String]) -> Result<Self> {
        let (mut parsed, mut verb) = (Self::default(), None);
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if let Some(action) = action(word) {
                if let Some(earlier) = verb.replace(word) {
                    bail!("{earlier} and {word} cannot be combined");
                }
                parsed.change.set_action(action);
                parsed.if_disabled = word == "on";
                continue;
            }
            let parse = setting(word)
                .with_context(|| format!("{word:?} is not an operation; --help lists them"))?;
            let value = words.next().with_context(|| format!("{word} needs a value"))?;
            parse(value, &mut parsed.change).with_context(|| format!("bad value for {word}"))?;
        }
        ensure!(
            verb != Some("query") || parsed.change.is_empty(),
            "a query changes nothing: leave out either query or the settings"
        );
        Ok(parsed)
    }

    pub(super) fn sets_fdr10(&self) -> bool {
        let mut settings = self.change.settings().iter();
        settings.any(|setting| matches!(setting, Setting::Fdr10(_)))
    }
}

/// The action of a word that takes no value. A query has none.
fn action(word: &str) -> Option<Option<Action>> {
    Some(match word {
        "query" => None,
        "enable" | "on" => Some(Action::Enable),
        "reset" => Some(Action::Reset),
        "disable" | "off" => Some(Action::Disable),
        "down" => Some(Action::Down),
        "arm" => Some(Action::Arm),
        "active" => Some(Action::Activate),
        _ => return None,
    })
}

type Parse = fn(&str, &mut PortChange) -> Result<()>;

#[rustfmt::skip]
fn setting(word: &str) -> Option<Parse> {
    macro_rules! one {
        (|$text:ident| $setting:expr) => { |$text, change| Ok(change.set($setting)?) };
    }
    Some(match word {
        "speed" => one!(|text| Setting::Speed(number(text)?)),
        "espeed" => extended_speeds,
        "fdr10" => one!(|text| Setting::Fdr10(cli::number_in(text, 0..=1_u8)? == 1)),
        "width" => one!(|text| Setting::Width(number(text)?)),
        "vls" => one!(|text| Setting::OperationalVls(VirtualLanes(number(text)?))),
        "mtu" => one!(|text| Setting::NeighborMtu(Mtu(number(text)?))),
        "lid" => one!(|text| Setting::Lid(text.parse()?)),
        "smlid" => one!(|text| Setting::SmLid(text.parse()?)),
        "lmc" => one!(|text| Setting::Lmc(number(text)?)),
        "mkey" => one!(|text| Setting::MKey(cli::key(text, "New M_Key")?)),
        "mkeylease" => one!(|text| Setting::MKeyLeasePeriod(number(text)?)),
        "mkeyprot" => one!(|text| Setting::MKeyProtectBits(number(text)?)),
        _ => return None,
    })
}

fn extended_speeds(text: &str, change: &mut PortChange) -> Result<()> {
    let mask: u8 = cli::number_in(text, 0..=63)?;
    change.set(Setting::ExtSpeed(mask % (1 << EXT2_SHIFT)))?;
    Ok(change.set(Setting::ExtSpeed2(mask >> EXT2_SHIFT))?)
}
