//! What a fabric's own design shows: uplinks, absent switches, rails and adapters.
