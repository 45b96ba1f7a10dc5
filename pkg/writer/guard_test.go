package writer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcdns/mcdns/pkg/provider"
	"github.com/mcdns/mcdns/test/viewtest"
)

func TestAHeldRemovalIsNotSentWhenTheNameComesWithTheEndOfTheDoubt(t *testing.T) {
	v := viewtest.NewLate(t)
	w := &worker{view: v.View}
	z, removal := newZone(&site{Zone: provider.Zone{Name: "ex.test"}}, hold{}), &job{isRemoval: true}
	z.contents, z.jobs[viewtest.LateName] = &contents{}, removal

	w.guardZone(z)
	assert.False(t, removal.cleared, "while the member is unread")
	v.Arrive()
	w.guardZone(z)
	assert.False(t, removal.cleared, "before the name has been planned again")

	unwanted := &job{isRemoval: true}
	z.jobs["old.ex.test"] = unwanted
	w.guardZone(z)
	assert.True(t, unwanted.cleared)
}
