// Package replica decides under which epoch a server answers.
package replica

import (
	"context"
	"time"

	"github.com/mcdns/mcdns/pkg/store"
)

const leaseKey = "/lease"

// lease is the stored claim to serve.
type lease struct {
	Epoch uint32 `json:"epoch"`
}

// ClaimEpoch stores an epoch that is higher than any before it, and returns it
// with the revision of that write.
func ClaimEpoch(ctx context.Context, s store.Store) (epoch uint32, revision int64, err error) {
	entries, _, err := s.List(ctx)
	if err != nil {
		return 0, 0, err
	}
	var last lease
	for _, entry := range entries {
		if entry.Key == leaseKey {
			if err := store.Decode(entry, &last); err != nil {
				return 0, 0, err
			}
			revision = entry.Revision
		}
	}
	epoch = nextEpoch(last.Epoch, time.Now())
	value, err := store.Encode(lease{Epoch: epoch})
	if err != nil {
		return 0, 0, err
	}
	revision, err = s.Put(ctx, leaseKey, value, revision)
	return epoch, revision, err
}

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
