package server

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/mcdns/mcdns/pkg/replica"
	"github.com/mcdns/mcdns/pkg/view"
)

const (
	upkeepPeriod = 200 * time.Millisecond
	// After a failure, such as a full store.
	upkeepRetryWait = 2 * time.Second
)

// lead does the active replica's work for one term.
func (s *server) lead(ctx context.Context, term replica.Term) {
	// The first answer already shows the objects that the server makes.
	for !s.upkeep(ctx) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(upkeepRetryWait):
		}
	}
	s.takeover.Prepare(ctx)
	s.members.Reconsider()
	ended, err := s.view.Activate(ctx, term.Epoch, term.Revision)
	if err != nil {
		return
	}
	defer s.view.Deactivate()
	term.Serving()

	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	work.Go(func() { s.checkpoints.Write(ctx) })
	work.Go(func() { s.takeover.Run(ctx) })
	if len(s.config.Targets) > 0 {
		work.Go(func() { s.writer.Run(ctx) })
	}
	for wait := upkeepPeriod; ; {
		select {
		case <-ctx.Done():
			return
		case <-ended:
			return
		case <-time.After(wait):
		}
		if wait = upkeepPeriod; !s.upkeep(ctx) {
			wait = upkeepRetryWait
		}
	}
}

// upkeep makes the writes that no user asks for, and reports whether all worked.
func (s *server) upkeep(ctx context.Context) bool {
	errs := []error{s.prepare(ctx), s.view.SettleDomains(ctx)}
	for _, object := range s.members.Unregistered() {
		errs = append(errs, s.view.MemberClusters.CreateIfMissing(ctx, object))
	}
	err := errors.Join(errs...)
	if err != nil && ctx.Err() == nil {
		klog.ErrorS(err, "Cannot write to the store")
	}
	return err == nil
}

func (s *server) prepare(ctx context.Context) error {
	if s.prepared {
		return nil
	}
	if s.config.SweepNamespaces {
		if err := s.sweepNamespaces(ctx); err != nil {
			return err
		}
	}
	if s.config.InitialDomain != nil {
		if err := s.view.Domains.CreateIfMissing(ctx, s.config.InitialDomain); err != nil {
			return err
		}
	}
	s.prepared = true
	return nil
}

// sweepNamespaces removes the objects of namespaces that were deleted while the
// API was not registered, and so could not be emptied.
func (s *server) sweepNamespaces(ctx context.Context) error {
	exists := map[string]bool{}
	if namespaces, err := s.host.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
		for _, namespace := range namespaces.Items {
			exists[namespace.Name] = true
		}
	}
	// Only the host's own word on that very namespace counts.
	isGone := func(namespace string) bool {
		if _, known := exists[namespace]; !known {
			_, err := s.host.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
			exists[namespace] = !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err)
		}
		return !exists[namespace]
	}
	for _, resource := range []*view.Resource{s.view.ServiceRecords, s.view.IngressRecords, s.view.Endpoints, s.view.Domains} {
		objects, err := resource.Stored(ctx)
		if err != nil {
			return err
		}
		for _, object := range objects {
			if !isGone(object.GetNamespace()) || (resource == s.view.Domains && s.inEffect(object)) {
				continue
			}
			klog.InfoS("Removing an object whose namespace is gone", "resource", resource.Prefix(), "object", klog.KObj(object))
			if err := resource.Replace(ctx, object, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) inEffect(domain view.Object) bool {
	return domain.GetNamespace() == s.config.Members.SystemNamespace && s.view.DomainInUse(domain.GetName())
}
