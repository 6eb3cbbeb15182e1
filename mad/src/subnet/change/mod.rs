//! Changes a port's state and settings, and verifies that the change took effect.
//!
//! An agent may accept a Set and ignore it, and a Set may take down the link that its own reply
//! needs. A change therefore takes two steps. Creating a [`ChangePlan`] checks the change and only reads
//! from the fabric. Applying the plan sends the Set and reads the port back, by another route if
//! necessary. With the tokio client, use the methods that end in `_async`.
//!
//! ```no_run
//! use ib_mad::smp::change::{Action, ChangePlan, PortChange, Setting};
//! use ib_mad::{Client, Lid, Route};
//!
//! let (mut client, route) = (Client::open(None, None)?, Route::Lid(Lid(10)));
//! let node = client.get(route, 0)?;
//! let port = client.port_status(route, &node, 2, true)?;
//!
//! let mut change = PortChange::new(Some(Action::Reset));
//! change.set(Setting::Speed(1))?;
//! let plan = ChangePlan::new(&mut client, &port, &change)?;
//! if let Some(objection) = plan.objections().first() {
//!     return Err(objection.to_string().into());
//! }
//! plan.apply(&mut client)?.verdict?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod apply;
mod entrance;
mod far_end;
mod guards;
mod objection;
mod outcome;
mod plan;
mod setting;
mod way;

pub use self::action::Action;
pub use self::far_end::{FarEnd, Peer};
pub use self::objection::Objection;
pub use self::outcome::{Evidence, NotChanged, Outcome};
pub use self::plan::ChangePlan;
pub use self::setting::{InvalidSetting, Setting};

/// What to do to a port: at most one action, and any number of settings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PortChange {
    action: Option<Action>,
    settings: Vec<Setting>,
}

impl PortChange {
    /// A change with no settings yet.
    pub fn new(action: Option<Action>) -> Self {
        Self { action, settings: Vec::new() }
    }

    /// Replaces the action.
    pub fn set_action(&mut self, action: Option<Action>) {
        self.action = action;
    }

    /// Adds a setting, replacing any earlier setting of the same field. Fails if the value is out
    /// of range.
    pub fn set(&mut self, setting: Setting) -> Result<(), InvalidSetting> {
        setting.check()?;
        let kind = std::mem::discriminant(&setting);
        self.settings.retain(|other| std::mem::discriminant(other) != kind);
        self.settings.push(setting);
        Ok(())
    }

    /// The action.
    pub fn action(&self) -> Option<Action> {
        self.action
    }

    /// The settings.
    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    /// Whether it has neither an action nor a setting.
    pub fn is_empty(&self) -> bool {
        self.action.is_none() && self.settings.is_empty()
    }

    fn sets_lids(&self) -> bool {
        self.settings.iter().any(|new| matches!(new, Setting::Lid(_) | Setting::Lmc(_)))
    }
}
