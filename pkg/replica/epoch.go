package replica

import "time"

// nextEpoch keeps up with the clock, so that a store that was lost or restored
// from a backup does not hand out versions that clients have already seen.
func nextEpoch(last uint32, now time.Time) uint32 {
	seconds := now.Unix() - time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
	// A clock that is decades ahead must not use up the epochs.
	if seconds < 0 || seconds >= 1<<30 {
		seconds = 0
	}
	return max(last+1, uint32(seconds))
}
