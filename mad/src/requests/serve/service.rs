//! Which requests a listener wants.

use super::Incoming;
use crate::wire::field::Attribute;
use crate::wire::header::{Class, Method};
use crate::wire::payload;

/// A set of methods of one class, version and OUI. On each port, only one program at a time can
/// register for a method. The kernel does not filter by attribute, so requests for any attribute
/// arrive, unless [the adapter answers them itself](super#requests-that-the-adapter-answers).
#[derive(Clone, Debug, Eq)]
#[non_exhaustive]
#[doc(alias = "mad_register_server_via", alias = "mad_register_server")]
pub struct Service {
    /// The management class. LID-routed and directed SMPs are two separate classes.
    pub class: Class,
    /// The ClassVersion.
    pub version: u8,
    /// The vendor, if the class [has an OUI](Class::has_oui).
    pub oui: u32,
    /// The methods of the requests.
    pub methods: Vec<Method>,
    /// The attribute that the service was created for, if any. The registration does not use it.
    pub(super) attribute: Option<u16>,
}

impl PartialEq for Service {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), &self.methods) == (other.kind(), &other.methods)
    }
}

impl Service {
    /// These methods of a class, in its usual version.
    pub fn new(class: Class, methods: impl IntoIterator<Item = Method>) -> Self {
        let methods = methods.into_iter().collect();
        Self { class, version: class.version(), oui: 0, methods, attribute: None }
    }

    /// These methods of the class, version and OUI of an attribute.
    pub fn of<A: Attribute>(methods: impl IntoIterator<Item = Method>) -> Self {
        let attribute = Some(A::ID);
        Self { version: A::VERSION, oui: A::OUI, attribute, ..Self::new(A::CLASS, methods) }
    }

    /// Sets the OUI.
    pub fn with_oui(self, oui: u32) -> Self {
        Self { oui, ..self }
    }

    /// Whether a request is for this service.
    pub fn matches(&self, request: &Incoming) -> bool {
        let header = request.header();
        (header.class(), header.class_version()) == (self.class, self.version)
            && self.methods.contains(&header.method())
            && payload::oui(request.mad()).is_none_or(|oui| oui == self.oui)
    }

    /// Its class, version and OUI.
    pub(crate) fn kind(&self) -> (Class, u8, u32) {
        (self.class, self.version, self.oui)
    }

    /// Whether some request is for both.
    #[cfg(feature = "tokio")]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.kind() == other.kind()
            && self.methods.iter().any(|method| other.methods.contains(method))
    }
}
