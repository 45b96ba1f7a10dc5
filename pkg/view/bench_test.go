package view

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func forEachSize(b *testing.B, measure func(b *testing.B, r *rig, names []string)) {
	for _, size := range []int{100, 10000} {
		b.Run(fmt.Sprintf("records=%d", size), func(b *testing.B) {
			r := newRig(b, newObservations(3))
			names := make([]string, size)
			for i := range names {
				names[i] = fmt.Sprint("web", i)
				for member := range r.objects {
					r.setService(member, names[i], at(fmt.Sprint("192.0.2.", member)))
				}
				r.putRecord(names[i])
			}
			before := r.computations
			measure(b, r, names)
			b.ReportMetric(float64(r.computations-before)/float64(b.N), "computations/op")
		})
	}
}

// BenchmarkMemberChange changes one Service, of each record in turn, and reads the result.
func BenchmarkMemberChange(b *testing.B) {
	forEachSize(b, func(b *testing.B, r *rig, names []string) {
		for i := 0; b.Loop(); i++ {
			name, ip := names[i%len(names)], []string{"198.51.100.1", "198.51.100.2"}[i/len(names)%2]
			r.setService(0, name, at(ip))
			require.Equal(b, ip, r.endpoint(name).Spec.Endpoints[0].Targets[0])
		}
	})
}

func BenchmarkReadUnchanged(b *testing.B) {
	forEachSize(b, func(b *testing.B, r *rig, names []string) {
		before := r.computations
		for i := 0; b.Loop(); i++ {
			r.endpoint(names[i%len(names)])
		}
		require.Equal(b, before, r.computations)
	})
}
