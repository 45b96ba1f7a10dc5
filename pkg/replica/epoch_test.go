package replica

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEpochsGrowWhateverTheClockSays(t *testing.T) {
	now := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	last := nextEpoch(0, now)
	assert.Equal(t, last+1, nextEpoch(last, now))
	assert.Equal(t, last+1, nextEpoch(last, now.AddDate(-50, 0, 0)))
	assert.Equal(t, last+1, nextEpoch(last, now.AddDate(100, 0, 0)))
	assert.Greater(t, nextEpoch(0, now.Add(time.Second)), last, "also after the store was lost")
}
