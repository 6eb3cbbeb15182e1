//! Saved output of `ibnetdiscover`.
