//! Which key a request carries.

use ib_umad::Guid;

use super::Request;
use crate::requests::engine::Config;
use crate::requests::error::Cause;
use crate::wire::header::{Class, MAD_LEN};

impl Request {
    /// Writes its own key into its MAD, or else the one that `config` has for its destination.
    pub(super) fn write_key(
        &self,
        config: &Config,
        local: Guid,
        mad: &mut [u8; MAD_LEN],
    ) -> Result<(), Cause> {
        let key = self.key.unwrap_or_else(|| self.configured_key(config, local));
        let Some(range) = self.class.key_range().filter(|_| key != 0) else {
            return Ok(());
        };
        let place = &mut mad[range];
        if place.iter().all(|&byte| byte == 0) {
            place.copy_from_slice(&key.to_be_bytes());
        } else if self.key.is_some() {
            return Err(Cause::Invalid("the key would overwrite the payload"));
        }
        // A configured key never overwrites a vendor's payload, which may start with its own key.
        Ok(())
    }

    fn configured_key(&self, config: &Config, local: Guid) -> u64 {
        config.keys.find(self.class, local, &self.destination).unwrap_or_else(|| match self.class {
            class if class.is_smp() && config.m_key != 0 => config.m_key,
            class if class.is_smp() => config.keys.common_m_key().unwrap_or(0),
            Class::SUBN_ADM => config.sm_key,
            _ => 0,
        })
    }

    /// A hint for a timeout of this request, if the key files may be its cause.
    pub(crate) fn key_hint(&self, config: &Config, local: Guid) -> Option<&'static str> {
        let uses_files = self.key.is_none() && config.keys.covers(self.class);
        uses_files.then(|| match config.keys.find(self.class, local, &self.destination) {
            Some(_) => "if the fabric has changed, the key files may be out of date",
            None => "the key files do not identify this port's key",
        })
    }
}
