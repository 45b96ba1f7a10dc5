package member

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/records"
)

// ReadOnce returns what a KubeFed cluster has now, or says why it cannot.
func ReadOnce(ctx context.Context, name string, spec KubeFedClusterSpec, token string) (records.Cluster, error) {
	const patience = 5 * time.Second
	cluster := records.Cluster{Name: name, State: v1alpha1.MemberLost}
	a, err := spec.access(token)
	if err != nil {
		return cluster, err
	}
	s := &Set{config: Config{StaleAfter: patience}, clock: clock.RealClock{}, changed: func(...records.Input) {}}
	c, err := s.newConnection(a)
	if err != nil {
		return cluster, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go c.run(ctx, newDemand(), newDemand())
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		if problem := c.health.report().problem; problem.Reason != "" {
			return false, errors.New(problem.Message)
		}
		return c.cache.whole(false), nil
	})
	if err == nil {
		cluster.State, cluster.Objects, cluster.Topology = v1alpha1.MemberFresh, c.cache, topologyOfNodes(c.cache.nodesByPlace())
	}
	return cluster, err
}
