//! Going on after a failed request, but not after a failed transport.

use crate::requests::error::{Error, Failure};

/// Leaves in the outer `Result` only the errors after which the client is of no use.
pub(super) fn catch_failure<T>(result: Result<T, Error>) -> Result<Result<T, Failure>, Error> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Request(failure)) => Ok(Err(failure)),
        Err(fatal) => Err(fatal),
    }
}
