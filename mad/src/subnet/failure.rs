//! Separates a failed request, after which work can continue, from a failed transport.

use crate::requests::error::{Error, Failure};

/// Moves a request's failure into the inner `Result`. The outer one keeps only fatal errors.
pub(super) fn catch_failure<T>(result: Result<T, Error>) -> Result<Result<T, Failure>, Error> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Request(failure)) => Ok(Err(failure)),
        Err(fatal) => Err(fatal),
    }
}
