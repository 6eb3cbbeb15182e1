//! Asking the SA.

use ib_umad::{Address, Gid, Guid};

use crate::requests::error::Error;
use crate::requests::request::Request;
use crate::requests::session::{Session, client_methods};
use crate::wire::field::Attribute;
use crate::wire::header::Status;
use crate::wire::sa::{PathRecord, Query, Table};

/// The prefix of a subnet whose manager has set no other (IBA 4.1.1).
const DEFAULT_GID_PREFIX: u64 = 0xfe80 << 48;

client_methods! {
    /// Asks the SA for all records that match.
    pub fn sa_table[R: Attribute](query: &Query<R>) -> Result<Table<R>, Error>;

    /// Asks the SA for the one record that matches. Returns `None` if no record matches, and an
    /// error if several do.
    #[doc(alias = "ib_node_query_via")]
    pub fn sa_record[R: Attribute](query: &Query<R>) -> Result<Option<R>, Error>;

    /// Sends a record to the SA with a Set, and returns the record as the SA stored it. The query's
    /// mask says which fields are given. The request is sent only once, so after a timeout the SA
    /// may or may not have stored the record.
    ///
    /// ```no_run
    /// use ib_mad::sa::{McMemberRecord, Query};
    ///
    /// let mut client = ib_mad::Client::open(None, None)?;
    /// let mut member = Query::<McMemberRecord>::new();
    /// member.set_mgid("ff12:401b:ffff::ffff:ffff".parse()?);
    /// member.set_port_gid(client.local()?.gid).set_join_state(1);
    /// println!("joined multicast LID {}", client.sa_set(&member)?.mlid());
    /// client.sa_delete(&member)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sa_set[R: Attribute](record: &Query<R>) -> Result<R, Error>;

    /// Asks the SA to delete the matching record, and returns that record. The request is sent only
    /// once.
    pub fn sa_delete[R: Attribute](record: &Query<R>) -> Result<R, Error>;

    /// Asks the SA for a path from the local port to the port with this GUID.
    ///
    /// For a GID of another subnet, or another source, give [`sa_record`](Self::sa_record) a query
    /// for a [`PathRecord`].
    #[doc(alias = "ib_resolve_guid_via", alias = "ib_path_query_via", alias = "ib_path_query")]
    #[doc(alias = "ib_resolve_gid_via")]
    pub fn path_to(guid: Guid) -> Result<PathRecord, Error>;
}

impl crate::requests::client::Client {
    /// Where the SA is: at [`Config::sm_lid`](crate::Config::sm_lid), or else where the local
    /// port's subnet manager is.
    #[doc(alias = "resolve_sm_portid", alias = "ib_resolve_smlid")]
    #[doc(alias = "ib_resolve_smlid_via")]
    pub fn sa_address(&self) -> Result<Address, Error> {
        self.local()?.sa_address(self.config())
    }
}

impl Session<'_> {
    pub(crate) async fn sa_address(&mut self) -> Result<Address, Error> {
        self.local().await?.sa_address(self.config())
    }

    pub(crate) async fn sa_table<R: Attribute>(
        &mut self,
        query: &Query<R>,
    ) -> Result<Table<R>, Error> {
        let sa = self.sa_address().await?;
        Ok(self.request(Request::table(sa, query)).await?.table())
    }

    pub(crate) async fn sa_record<R: Attribute>(
        &mut self,
        query: &Query<R>,
    ) -> Result<Option<R>, Error> {
        let sa = self.sa_address().await?;
        match self.request(Request::record(sa, query)).await {
            Ok(reply) => Ok(Some(reply.attribute())),
            Err(Error::Request(failure)) if failure.status() == Some(Status::SA_NO_RECORDS) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn sa_set<R: Attribute>(&mut self, record: &Query<R>) -> Result<R, Error> {
        let sa = self.sa_address().await?;
        Ok(self.request(Request::set_record(sa, record)).await?.attribute())
    }

    async fn sa_delete<R: Attribute>(&mut self, record: &Query<R>) -> Result<R, Error> {
        let sa = self.sa_address().await?;
        Ok(self.request(Request::delete_record(sa, record)).await?.attribute())
    }

    pub(crate) async fn path_to(&mut self, guid: Guid) -> Result<PathRecord, Error> {
        let own = self.local().await?.gid;
        let prefix = if own.prefix() == 0 { DEFAULT_GID_PREFIX } else { own.prefix() };
        let mut query = Query::<PathRecord>::new();
        query.set_sgid(own).set_dgid(Gid::new(prefix, guid)).set_num_path(1);
        match self.sa_record(&query).await {
            Err(Error::Request(failure)) if failure.status() == Some(Status::SA_INVALID_GID) => {
                None
            }
            other => other?,
        }
        .ok_or(Error::NoPath(guid))
    }
}
