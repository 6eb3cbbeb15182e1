//! Reading NVIDIA's registers. Writing them is not supported.

use super::session::{Session, client_methods};
use crate::requests::error::{Cause, Error, Failure};
use crate::requests::reply::Reply;
use crate::requests::request::Request;
use crate::wire::payload::WrongType;
use crate::wire::route::Destination;
use crate::wire::vendor::register::{Register, RegisterAccess};

const BLOCK_LEN: usize = RegisterAccess::BLOCK_LEN;

impl Request {
    /// Reads a register that fits one MAD; [`Reply::register`] has the result. Send it only to a
    /// node of [NVIDIA's](crate::vendor::register).
    pub fn register<R: Register>(to: impl Into<Destination>, index: R::Index) -> Self {
        const { assert!(R::LEN <= BLOCK_LEN, "use Client::register for so long a register") };
        Self::register_block::<R>(to.into(), index, 0)
    }

    fn register_block<R: Register>(to: Destination, index: R::Index, block: u16) -> Self {
        Self::get_with(to, R::ID.into(), &RegisterAccess::asking::<R>(index, block))
    }
}

impl Reply {
    /// The answer to [`Request::register`], or an error if it holds another register or a bad
    /// status. [`Register::is_for`] tells whether it has the right index.
    pub fn register<R: Register>(&self) -> Result<R, WrongType> {
        Ok(R::from_bytes(&self.register_block::<R>()?)?)
    }

    fn register_block<R: Register>(&self) -> Result<[u8; BLOCK_LEN], WrongType> {
        let access: RegisterAccess = self.try_attribute()?;
        match self.header().attribute_modifier() as u16 {
            id if id == R::ID => Ok(access.data()),
            id => Err(WrongType::Register(id)),
        }
    }
}

client_methods! {
    /// Reads a register of any length from a node of [NVIDIA's](crate::vendor::register). Its
    /// blocks are asked for one after another, so its values may change between them.
    pub fn register[R: Register](to: impl Into<Destination>, index: R::Index) -> Result<R, Error>;
}

impl Session<'_> {
    pub(crate) async fn register<R: Register>(
        &mut self,
        to: impl Into<Destination>,
        index: R::Index,
    ) -> Result<R, Error> {
        let (to, mut bytes) = (to.into(), Vec::new());
        let request = |block| Request::register_block::<R>(to, index, block);
        for block in 0..R::LEN.div_ceil(BLOCK_LEN) as u16 {
            bytes.extend(self.request(request(block)).await?.register_block::<R>()?);
        }
        let register = R::from_bytes(&bytes).map_err(WrongType::from)?;
        let stray = || Failure::new(&request(0), Cause::Invalid("the answer has another index"));
        if register.is_for(index) { Ok(register) } else { Err(stray().into()) }
    }
}
